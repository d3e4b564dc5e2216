// Keeps the files for TensorBoard and Prometheus current while `watch` runs.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "export/tensorboard.hpp"
#include "log/result_file.hpp"
#include "watch/live_curves.hpp"
#include "watch/prometheus.hpp"

namespace stepmeter::cli {

/// What it cannot write it reports once, and tries again.
class Dashboards {
 public:
  /// An empty path is not wanted. Throws if `prometheus` would replace a log. `names` are those
  /// of the jobs to write, or none for all.
  Dashboards(const std::string& tensorboard, const std::string& prometheus, const Strings& logs,
             Strings names);

  /// Null without TensorBoard.
  LiveCurves* curves() { return tensorboard_ ? &curves_ : nullptr; }
  void update(const WatchSnapshot& snapshot, bool is_last);
  /// Whether the last update could not write something.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void update_tensorboard(const WatchSnapshot& snapshot, bool is_last);
  void say_once(const std::string& note);
  void attempt(const std::function<void()>& write);

  Strings names_;
  LiveCurves curves_;
  std::optional<TensorBoardFolder> tensorboard_;
  std::optional<Output> prometheus_;
  PrometheusText prometheus_text_;
  double prometheus_due_at_ = 0;
  std::set<std::string> told_;
  bool has_failed_ = false;
};

}  // namespace stepmeter::cli
