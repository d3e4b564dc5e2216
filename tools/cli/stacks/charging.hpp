// Decides which function a sample's time is charged to.
#pragma once

#include <map>
#include <set>

#include "stacks/profile.hpp"

namespace stepmeter::cli {

struct Charge {
  /// The frames of the named functions that count as the user's own, innermost first.
  std::vector<Frame> frames;
  std::string name;           ///< Of the first of those. If there is none, of the file that runs.
  std::string callee;         ///< The library's function under that; empty if the time is its own.
  std::string stripped_file;  ///< A file that counts as the user's own, and lacks a caller's name.
};

/// The stack's functions have been named. Those of libraries count as the user's own if `depth`
/// says so, or if the stack has none of the user's.
Charge charge_of(const Stack& stack, CodeOwner depth);

/// Goes into a library under the call, if any, that holds most of the time of the steps.
class Charging {
 public:
  /// One that does so in any of these counts for all.
  explicit Charging(const std::vector<const StackSamples*>& builds);

  [[nodiscard]] Charge of(const Stack& stack) const;

 private:
  std::set<std::string> large_calls_;
};

/// Finds the frame, among those of one function, at which most time was spent.
class HottestFrame {
 public:
  void add(const Frame& frame, double seconds) {
    seconds_[{frame.function, frame.address}] += seconds;
  }
  void add(const HottestFrame& more);
  /// It has no function if nothing was added.
  [[nodiscard]] Frame frame() const;
  /// Such as `layer.c:120`, or empty.
  [[nodiscard]] std::string line() const;

 private:
  std::map<std::pair<const Function*, std::uint64_t>, double> seconds_;
};

/// For `Charge::stripped_file`.
std::string stripped_file_problem(const std::string& file);

/// The key of the largest value in a map, or a default one.
template <class Key>
Key largest_in(const std::map<Key, double>& values) {
  const auto largest = std::max_element(
      values.begin(), values.end(),
      [](const auto& left, const auto& right) { return left.second < right.second; });
  return largest != values.end() ? largest->first : Key();
}

}  // namespace stepmeter::cli
