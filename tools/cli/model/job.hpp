// What the commands work on: one run of a program, with all its ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/timeline.hpp"
#include "outcome.hpp"
#include "stepmeter/output/log_keys.hpp"

namespace stepmeter::cli {

struct RankFigures {
  std::int64_t rank = 0;
  std::string host;
  Status status = Status::ok;
  std::int64_t steps = 0;
  std::optional<double> ips;
  std::optional<double> reader_cost;
  std::optional<double> batch_cost;
  std::optional<double> own_cost;  ///< batch_cost less transfers; empty if it has none.

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("rank", self.rank);
    field("host", self.host);
    field("status", self.status);
    field("steps", self.steps);
    field("ips", self.ips);
    field("reader_cost", self.reader_cost);
    field("batch_cost", self.batch_cost);
    field("own_cost", self.own_cost);
  }
};

/// Until ranks are merged, each is a job of its own. Its keys are those of `summary --json`.
struct Job {
  Run run;  ///< Of its lowest rank.
  Summary summary;
  std::int64_t ranks = 1;
  std::vector<RankFigures> by_rank;     ///< Empty for a world size of 1.
  std::string source;                   ///< The file of its lowest rank.
  std::optional<std::int64_t> records;  ///< Set for a text log only.
  ByName<double> tail_metrics;
  Strings not_finite;      ///< The metrics that were at any time not finite.
  Strings notes;           ///< What a reader of its figures must know, such as a missing rank.
  Timeline timeline;       ///< Of rank 0.
  bool recovered = false;  ///< Its figures come from intervals, for want of a summary.

  [[nodiscard]] bool from_text() const { return records.has_value(); }
  [[nodiscard]] bool measured() const { return summary.steps > 0 || summary.ips; }

  /// Why its figures cannot be relied on; empty if they can.
  [[nodiscard]] std::string flaw() const {
    if (from_text() && !measured()) return *records == 0 ? "has no records" : "has too few records";
    if (summary.status != Status::ok) return std::string("has status ") + to_string(summary.status);
    return measured() ? "" : "has no measured step after its warm-up";
  }

  /// Of the step time.
  [[nodiscard]] std::optional<double> reader_share() const {
    if (!summary.reader_cost || !summary.batch_cost) return std::nullopt;
    return ratio(*summary.reader_cost, *summary.batch_cost);
  }

  void note_not_finite(const std::string& name) {
    if (std::find(not_finite.begin(), not_finite.end(), name) == not_finite.end()) {
      not_finite.push_back(name);
    }
  }

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    detail::Keys<Run>::each(self.run, field);
    field("run", self.run.run);
    field("source", self.source);
    field("ranks", self.ranks);
    field("records", self.records);
    detail::Keys<Summary>::each(self.summary, field);
    field("tail_metrics", self.tail_metrics);
    field("not_finite", self.not_finite);
    field("by_rank", self.by_rank);
    field("notes", self.notes);
  }
};

using Jobs = std::vector<Job>;

}  // namespace stepmeter::cli
