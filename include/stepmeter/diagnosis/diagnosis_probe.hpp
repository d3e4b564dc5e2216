// Follows a run in fixed memory, and adds the findings to its summary.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "stepmeter/api/extensions.hpp"
#include "stepmeter/diagnosis/diagnose.hpp"
#include "stepmeter/log/figures.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns a copy of the run, and its course.
class DiagnosisProbe final : public Probe {
 public:
  STEPMETER_COLD DiagnosisProbe(std::function<void(const Finding&)> hint, bool is_logged)
      : hint_(std::move(hint)) {
    course_.paces.reserve();
    course_.is_logged = is_logged;
  }

  STEPMETER_COLD void on_run(Run& run) override {
    run_ = &run;
    Findings unset;
    if (run.rank == 0) check_unset_threads(unset, run);
    std::vector<Finding> hints;
    unset.move_to(hints, run);
    for (const Finding& hint : hints) hint_(hint);
  }

  void on_interval(Interval& interval) override {
    for (const auto& [name, value] : interval.metrics) {
      if (!is_finite(value) && course_.not_finite[name].empty())
        course_.not_finite[name] = fmt::format("{}", interval.step);
    }
    if (!interval.has_rate) return;
    course_.has_epochs = interval.epoch.has_value();
    course_.add({measures_.of_interval(interval), course_.parts.of(interval)}, interval.stage,
                interval.paused_ns > 0);
  }

  STEPMETER_COLD void on_summary(Summary& summary) override {
    update_run(*run_, summary);
    diagnose(*run_, course_, summary);
  }

 private:
  std::function<void(const Finding&)> hint_;
  Run* run_ = nullptr;
  WorkMeasures measures_;
  Course course_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
