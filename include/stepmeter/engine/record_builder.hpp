// Turns ended steps and pauses into intervals, and intervals into the summary.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "stepmeter/engine/callbacks.hpp"
#include "stepmeter/engine/device_spans.hpp"
#include "stepmeter/engine/interval_sums.hpp"
#include "stepmeter/engine/message_sizes.hpp"
#include "stepmeter/engine/phase_stack.hpp"
#include "stepmeter/engine/slow_steps.hpp"
#include "stepmeter/engine/step_balance.hpp"
#include "stepmeter/engine/step_usage.hpp"
#include "stepmeter/engine/time_ledger.hpp"
#include "stepmeter/log/figures.hpp"
#include "stepmeter/log/histogram.hpp"
#include "stepmeter/log/loss_names.hpp"
#include "stepmeter/log/time_left.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Where a run stands when a record is made.
struct Moment {
  std::int64_t step = 0;
  std::optional<std::int64_t> epoch;
  std::int64_t elapsed_ns = 0;
  std::int64_t paused_ns = 0;  ///< All so far.
};

/// What the end of a run showed of its device.
struct DeviceEnd {
  std::int64_t late_ns = 0;    ///< Of a wait that came after its steps' intervals.
  std::int64_t unseen_ns = 0;  ///< In which the device may have worked for the steps, uncounted.
  bool host_ran_ahead = false;
  bool had_work_left = false;  ///< So the times of intervals were the host's.
  bool is_unknown = false;     ///< Nothing tells when its work ended.
  ByName<std::string> description;
};

/// Owns the sums of the open interval, the last interval and the summary. It is told all times, and
/// reads no clock.
class RecordBuilder {
 public:
  using PauseEntry = NameTable<PauseSums>::Entry;

  /// `last_step` is the one after which the run is stopped.
  STEPMETER_COLD RecordBuilder(const Run& run, std::int64_t last_step, Callbacks& callbacks)
      : options_(run.options),
        callbacks_(callbacks),
        time_left_(options_, last_step),
        memory_(run, callbacks.usage.memory_room) {
    summary_.paused_amid_steps_ns = 0;
  }

  void begin_interval(Stage stage, bool device_is_behind) noexcept {
    sums_.has_rate = !device_is_behind;
    stage_ = stage;
    times_each_step_ = stage == Stage::measured && !options_.sync;
    slow_steps_.begin_interval(stage);
  }

  /// `paused_ns` is all pause time so far.
  STEPMETER_HOT void complete(const StepWork& work, std::int64_t batch_ns,
                              std::int64_t paused_ns) noexcept {
    paused_by_last_step_ns_ = paused_ns;
    sums_.batch.record(std::chrono::nanoseconds(batch_ns), work.samples);
    sums_.reader_ns += work.reader_ns;
    if (STEPMETER_RARELY(work.tick)) sums_.ticked = true;
    if (times_each_step_) histogram_.add(batch_ns);
  }

  /// For the same step, if it has any.
  void add_extras(const StepWork& work, std::int64_t batch_ns) noexcept {
    const StepExtras& extras = work.extras;
    if (extras.flops) {
      sums_.flops = sums_.flops.value_or(0) + *extras.flops;
      sums_.samples_with_flops += work.samples;
    }
    if (times_each_step_ && extras.transfer_ns) balance_.add(batch_ns, *extras.transfer_ns);
  }

  /// For the same step, if it began a turn of `stepmeter ab`.
  STEPMETER_COLD void add_lead_in(std::int64_t step, const StepWork& work, std::int64_t batch_ns,
                                  const Usage& usage) noexcept {
    if (stage_ != Stage::measured) return;
    callbacks_.guarded(Callbacks::own_work, [&]() STEPMETER_COLD {
      Figures& sums = summary_.lead_ins ? *summary_.lead_ins : summary_.lead_ins.emplace();
      ++sums.steps;
      add_to(sums.samples, work.samples);
      sums.batch_ns += batch_ns;
      add_to(sums.reader_ns, std::optional(work.reader_ns));
      add_to(sums.step_cpu_ns, usage.cpu_ns);
      add_to(sums.step_cpu_wait_ns, usage.cpu_wait_ns);
      for (const auto& entry : sums_.phases.entries()) {
        const PhaseTotal share = entry.value.share_of(step);
        if (share.count == 0) continue;
        PhaseTotal& sum = sums.phases[entry.path];
        sum = {sum.count + share.count, sum.ns + share.ns};
      }
      for (const auto& entry : sums_.counters.entries()) {
        if (entry.value.step == step) sums.counters[entry.path].total += entry.value.share_of(step);
      }
    });
  }

  [[nodiscard]] STEPMETER_HOT bool may_be_slow(std::int64_t batch_ns) const noexcept {
    return slow_steps_.is_notable(batch_ns);
  }

  /// For a step that has just been completed, and may be slow.
  void note_slow(SlowStep&& step) noexcept { slow_steps_.note(std::move(step), sums_); }

  void abort(std::int64_t step) noexcept {
    ++summary_.aborted_steps;
    sums_.revoke(step);
    for (auto& entry : transfers_.entries()) entry.value.revoke(step);
  }

  /// No other rank can have waited in a measured step for the pauses so far.
  void note_warmup(std::int64_t paused_ns) noexcept { paused_in_warmup_ns_ = paused_ns; }

  /// A step is about to begin. `outside_ns` is all such time so far.
  void note_outside(std::int64_t outside_ns) noexcept {
    const std::int64_t more_ns = outside_ns - std::exchange(seen_outside_ns_, outside_ns);
    if (interval_.steps > 0 || sums_.batch.records() > 0) unreported_outside_ns_ += more_ns;
  }

  void note_sync(std::int64_t wait_ns) noexcept {
    sums_.sync_ns += wait_ns;
    sums_.batch.extend(std::chrono::nanoseconds(wait_ns));
  }

  /// The open interval gets no rate. Its time is in the total all the same.
  void note_unknown_backlog() noexcept { sums_.has_rate = false; }

  STEPMETER_HOT PhaseTable::Entry* find_phase(std::string_view name,
                                              const PhaseTable::Entry* parent) const noexcept {
    return sums_.phases.find(name, parent);
  }

  PhaseTable::Entry* add_phase(std::string_view name, const PhaseTable::Entry* parent) noexcept {
    return add(sums_.phases, name, parent);
  }

  void count(std::int64_t step, std::string_view name, const double& amount) noexcept {
    if (STEPMETER_RARELY(!is_finite(amount))) {
      callbacks_.misuse("step.count() was given a number that is not finite; it is left out");
    } else if (auto* entry = find_or_add(sums_.counters, name)) {
      std::optional<double>& total = entry->value.for_step(step);
      total = total.value_or(0) + amount;
    }
  }

  void metric(std::string_view name, const double& value) noexcept {
    if (auto* entry = find_or_add(sums_.metrics, name)) entry->value.add(value);
  }

  STEPMETER_HOT static void add_phase_time(std::int64_t step, const OpenPart& part,
                                           std::int64_t ns) noexcept {
    PhaseTotal& total = part.phase->value.for_step(step);
    ++total.count;
    total.ns += ns;
  }

  /// A transfer is a phase too.
  void add_transfer(std::int64_t step, const OpenPart& part, std::int64_t ns) noexcept {
    add_phase_time(step, part, ns);
    auto* entry = find_or_add(transfers_, part.phase->path);
    if (entry != nullptr && stage_ == Stage::measured) entry->value.add(step, part.bytes, ns);
  }

  /// Null if the name is refused.
  PauseEntry* pause_named(std::string_view name) noexcept { return find_or_add(pauses_, name); }

  void pause_metric(PauseEntry& pause, std::string_view name, const double& value) noexcept {
    auto& metrics = pause.value.metrics;
    if (const auto found = metrics.find(name); found != metrics.end()) {
      found->second.add(value);
    } else if (pause_metrics_ < max_names) {
      ++pause_metrics_;
      callbacks_.guarded(Callbacks::own_work,
                         [&]() STEPMETER_COLD { metrics[std::string(name)].add(value); });
    } else {
      refuse_name();
    }
  }

  /// Books the open interval. Returns whether it completed a step, and so was published.
  bool close_interval(const Moment& end, const Usage& usage, TimeParts& parts) noexcept {
    const bool completed = sums_.batch.records() > 0;
    closed_reader_ns_ = all_reader_ns();
    const std::int64_t batch_ns = sums_.batch.total().count();
    // CUDA may still have had the last step of the interval before.
    const bool is_of_last =
        !completed && !options_.sync && interval_.steps > 0 && interval_.step == end.step;
    // Any other wait in an interval that completed no step is `aborted` time.
    (completed    ? parts.of(stage_)
     : is_of_last ? parts.of(interval_.stage)
                  : parts.aborted) += batch_ns;
    if (is_of_last && interval_.stage == Stage::measured)
      summary_.batch_ns += batch_ns, summary_.sync_ns += batch_ns;
    callbacks_.guarded(Callbacks::own_work, [&] {
      for (const auto& entry : sums_.metrics.entries()) {
        if (!entry.value.empty()) summary_.metrics[entry.path] = entry.value.last();
        if (!entry.value.finite()) add_to_set(summary_.not_finite, entry.path);
      }
      if (!completed) return add_usage_of_earlier_steps(usage);
      describe(interval_, end, usage);
      interval_.time_left_ns = time_left_.after(interval_);
      reported_paused_ns_ = end.paused_ns;
      unreported_outside_ns_ = 0;
      for (auto& entry : pauses_.entries()) entry.value.note_reported();
      add_to_summary();
      callbacks_.publish(interval_);
    });
    sums_.reset();
    return completed;
  }

  /// The open interval stays as it is. Nobody has waited for a device.
  STEPMETER_COLD void publish_progress(const Moment& now, const Usage& usage,
                                       bool has_device) noexcept {
    callbacks_.guarded(Callbacks::own_work, [&]() STEPMETER_COLD {
      Interval so_far;
      describe(so_far, now, usage);
      so_far.has_rate = !has_device;
      derive_rates(so_far, options_);
      if (so_far.steps > 0) so_far.time_left_ns = TimeLeft(time_left_).after(so_far);
      callbacks_.publish_progress(so_far);
    });
  }

  /// After the last interval. A late wait is for the steps of all stages, so those that were not
  /// measured get as much of it as makes them as long as the others.
  STEPMETER_COLD void note_device_end(DeviceEnd&& end, TimeParts& parts) noexcept {
    const std::int64_t others_ns = parts.warmup + parts.profiled;
    const double share = ratio(other_steps_, other_steps_ + summary_.steps).value_or(1);
    const auto due_ns = static_cast<std::int64_t>(
        share * static_cast<double>(others_ns + summary_.batch_ns + end.late_ns));
    const std::int64_t not_measured_ns =
        summary_.steps == 0 ? end.late_ns
                            : std::clamp(due_ns - others_ns, std::int64_t{0}, end.late_ns);
    (other_steps_ > 0 ? parts.warmup : parts.aborted) += not_measured_ns;
    for (std::int64_t* sum : {&parts.measured, &summary_.batch_ns, &summary_.sync_ns})
      *sum += end.late_ns - not_measured_ns;
    summary_.has_rate = !end.is_unknown && end.unseen_ns <= summary_.batch_ns / 100;
    summary_.cuda_device = std::move(end.description);
    const bool host_ran_ahead = end.host_ran_ahead || summary_.sync_ns > summary_.batch_ns / 10;
    by_interval_ = options_.sync || host_ran_ahead || end.had_work_left;
    knows_step_times_ = !end.had_work_left && !end.is_unknown;
  }

  /// Publishes the summary, with the wall time at the last stamp.
  STEPMETER_COLD void close_run(Status status, bool status_given, const TimeLedger& ledger,
                                const DeviceSpans& spans) noexcept {
    summary_.status = status;
    summary_.status_given = status_given;
    callbacks_.guarded(Callbacks::own_work, [&]() STEPMETER_COLD {
      derive_rates(summary_, options_);
      if (by_interval_) summary_.quantiles_of = "interval";
      if (knows_step_times_) add_step_times();
      summary_.wall_ns = ledger.elapsed_ns();
      summary_.time_ns = ledger.parts;
      if (summary_.has_rate)
        summary_.wall_ips = per_second(summary_.wall_samples, summary_.wall_ns);
      for (const auto& entry : pauses_.entries()) add_pause_to_summary(entry);
      for (const auto& entry : transfers_.entries()) {
        TransferTotal total = entry.value.total();
        if (total.messages > 0) summary_.transfers[entry.path] = std::move(total);
      }
      summary_.device = spans.times(summary_.batch_ns);
      summary_.memory_bytes = memory_.bytes();
      summary_.memory_growth = memory_.growth();
    });
    callbacks_.publish(summary_);
  }

  /// Of all stages.
  [[nodiscard]] std::int64_t all_reader_ns() const noexcept {
    return closed_reader_ns_ + (sums_.ticked ? 0 : sums_.reader_ns);
  }
  [[nodiscard]] STEPMETER_COLD bool has_loss() const noexcept {
    bool found = false;
    for (const auto& entry : sums_.metrics.entries())
      found = found || loss_kind(entry.path) != LossKind::none;
    return found;
  }
  [[nodiscard]] const Interval& last_interval() const noexcept { return interval_; }
  [[nodiscard]] const Summary& summary() const noexcept { return summary_; }

 private:
  STEPMETER_RARE void describe(Interval& interval, const Moment& end, const Usage& usage) {
    sums_.report(interval, options_.flops_per_sample);
    derive_rates(interval, options_);
    interval.stage = stage_;
    interval.epoch = end.epoch;
    interval.step = end.step;
    interval.elapsed_ns = end.elapsed_ns;
    interval.paused_ns = end.paused_ns - reported_paused_ns_;
    interval.step_cpu_ns = usage.cpu_ns;
    interval.step_cpu_wait_ns = usage.cpu_wait_ns;
    interval.memory_bytes = usage.memory_bytes;
    interval.outside_ns = unreported_outside_ns_;
    for (const auto& entry : pauses_.entries()) entry.value.report(entry.path, interval.pauses);
    if (usage.memory_is_new) memory_.add(interval);
    interval.memory_growth = memory_.growth();
    slow_steps_.report(interval, sums_);
  }

  /// Their intervals were too short to get a reading.
  void add_usage_of_earlier_steps(const Usage& usage) noexcept {
    if (stage_ != Stage::measured || summary_.steps == 0) return;
    add_to(summary_.step_cpu_ns, usage.cpu_ns);
    add_to(summary_.step_cpu_wait_ns, usage.cpu_wait_ns);
  }

  void add_to_summary() {
    if (!add_interval(summary_, interval_)) return add_to(other_steps_, interval_.steps);
    summary_.paused_amid_steps_ns = paused_by_last_step_ns_ - paused_in_warmup_ns_;
    if (interval_.has_rate &&
        interval_histogram_.add(interval_.batch_ns / interval_.steps, interval_.steps))
      slowest_interval_step_ = interval_.step;
  }

  /// Where the host runs ahead of a device, one step's time on the host says little.
  STEPMETER_COLD void add_step_times() {
    Histogram& histogram = by_interval_ ? interval_histogram_ : histogram_;
    summary_.batch_histogram = histogram.buckets();
    summary_.batch_quantiles = histogram.quantiles();
    summary_.slow_steps = slow_steps_.slowest_first(sums_);
    if (by_interval_) {
      summary_.slowest_step = slowest_interval_step_;
    } else if (summary_.steps > 0) {
      summary_.slowest_step = summary_.slow_steps[0].step;
      summary_.balance = balance_.total();
    }
  }

  STEPMETER_COLD void add_pause_to_summary(const PauseEntry& pause) {
    summary_.pauses[pause.path] = pause.value.total();
    for (const auto& [name, metric] : pause.value.metrics) {
      if (metric.ever_not_finite) add_to_set(summary_.not_finite, pause.path + '/' + name);
    }
  }

  template <class Value, class Entry = typename NameTable<Value>::Entry>
  STEPMETER_HOT Entry* find_or_add(NameTable<Value>& table, std::string_view name) noexcept {
    Entry* entry = table.find(name);
    return entry != nullptr ? entry : add(table, name, static_cast<const Entry*>(nullptr));
  }

  template <class Table, class Entry>
  STEPMETER_RARE STEPMETER_COLD Entry* add(Table& table, std::string_view name,
                                           const Entry* parent) noexcept {
    Entry* entry = nullptr;
    callbacks_.guarded(Callbacks::own_work, [&] { entry = table.add(name, parent); });
    if (entry == nullptr) refuse_name();
    return entry;
  }

  void refuse_name() noexcept {
    callbacks_.guarded(Callbacks::own_work, [&] { callbacks_.warnings->too_many_names(); });
  }

  IntervalSums sums_;
  bool times_each_step_ = false;  ///< Whether each step goes into the histogram by itself.
  SlowSteps slow_steps_;
  Stage stage_ = Stage::measured;
  std::int64_t paused_by_last_step_ns_ = 0;  ///< At the end of the last completed step.
  RunOptions options_;
  Callbacks& callbacks_;
  TimeLeft time_left_;
  MemoryForecast memory_;
  NameTable<MessageSizes> transfers_;
  NameTable<PauseSums> pauses_;
  std::size_t pause_metrics_ = 0;
  std::int64_t reported_paused_ns_ = 0;
  std::int64_t paused_in_warmup_ns_ = 0;
  std::int64_t seen_outside_ns_ = 0;
  std::int64_t unreported_outside_ns_ = 0;
  Interval interval_;
  Summary summary_;
  Histogram histogram_;
  StepBalance balance_;
  Histogram interval_histogram_;  ///< Each step counts as its interval's batch_cost.
  std::optional<std::int64_t> slowest_interval_step_;
  std::int64_t closed_reader_ns_ = 0;
  std::int64_t other_steps_ = 0;  ///< Completed, and not measured.
  bool by_interval_ = false;
  bool knows_step_times_ = true;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
