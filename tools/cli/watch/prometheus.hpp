// Running jobs in Prometheus's text format.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/resuming.hpp"
#include "watch/hangs.hpp"

namespace stepmeter::cli {

/// Owns which series each job has. Jobs of one name use the same series one after another, so their
/// number does not grow with restarts.
class PrometheusText {
 public:
  /// `file` labels each series, so that those of two watchers never collide.
  explicit PrometheusText(std::string file) : file_(std::move(file)) {}

  /// `now` is in seconds since 1970.
  std::string of(const WatchSnapshot& snapshot, double now);

 private:
  struct Series {
    int copy = 1;              ///< Tells apart jobs of one name that run at once.
    double batch_seconds = 0;  ///< As last written, for a counter must not fall.
  };

  using Taken = std::set<std::pair<std::string, int>>;  ///< Names and copies.

  /// Of those that are free, the one whose training the run would continue.
  int take_copy(const std::string& name, const Run& run, Taken& taken);

  std::string file_;
  std::map<std::pair<std::string, std::int64_t>, Series> by_meter_;
  ByName<std::vector<TrainingTags>> tags_of_copies_;
};

}  // namespace stepmeter::cli
