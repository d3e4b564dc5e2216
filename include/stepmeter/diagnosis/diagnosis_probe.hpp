// Follows a run in fixed memory, and adds the findings to its summary.
#pragma once

#include "stepmeter/api/extensions.hpp"
#include "stepmeter/diagnosis/diagnose.hpp"
#include "stepmeter/diagnosis/series.hpp"
#include "stepmeter/format/figures.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns a copy of the run, and its pace in at most 512 points.
class DiagnosisProbe final : public Probe {
 public:
  explicit DiagnosisProbe(void (*hint)(const Finding&)) : hint_(hint) { paces_.reserve(); }

  STEPMETER_COLD void on_run(Run& run) override {
    run_ = run;
    const auto hint = threads_unset(run);
    if (hint && run.rank == 0 && !lists(run.options.quiet, hint->id)) hint_(*hint);
  }

  void on_interval(Interval& interval) override {
    for (const auto& [name, value] : interval.metrics) {
      if (!is_finite(value)) course_.not_finite.try_emplace(name, interval.step);
    }
    if (interval.stage != Stage::measured) return;
    paces_.next().merge({interval.step, work_of(interval), to_seconds(interval.batch_ns)});
  }

  STEPMETER_COLD void on_summary(Summary& summary) override {
    update_context(run_.context, summary);
    course_.paces = paces_.points();
    diagnose(run_, course_, summary);
  }

 private:
  void (*hint_)(const Finding&);
  Run run_;
  Series<Pace, 512> paces_;
  Course course_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
