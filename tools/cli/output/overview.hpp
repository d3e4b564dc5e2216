// What a result about several names opens with: the verdict, and a row for each name, worst first.
#pragma once

#include <algorithm>
#include <tuple>

#include "output/document.hpp"

namespace stepmeter::cli {

/// From best to worst, as `Verdict` is. `unknown` gives way to any other.
enum class Concern { unknown = -1, none, unsure, slower, broken };

struct OverviewRow {
  std::string name;
  std::string verdict;
  std::string figure;
  std::string trend;
  std::string remark;
  Concern concern = Concern::none;
  double weight = 0;  ///< Orders rows of one concern: the heavier is the worse.
};

/// For anything that has a `row`.
template <class Item>
void sort_worst_first(std::vector<Item>& items) {
  std::stable_sort(items.begin(), items.end(), [](const Item& left, const Item& right) {
    return std::tie(left.row.concern, left.row.weight) >
           std::tie(right.row.concern, right.row.weight);
  });
}

/// `rows` are sorted, and not empty. The table's first two columns are the name and the verdict.
Section overview_of(const std::vector<OverviewRow>& rows);

struct Entry {
  OverviewRow row;
  Document details;
  bool routine = false;  ///< Its details add little to its row.
};

/// A single entry gets no overview. With `brief`, routine details are left out if there are many.
Document with_overview(std::vector<Entry> entries, bool brief);

}  // namespace stepmeter::cli
