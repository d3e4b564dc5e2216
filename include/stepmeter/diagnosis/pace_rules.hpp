// Findings about where step time goes: one for each loss, and one for a slow reader.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "stepmeter/diagnosis/findings.hpp"
#include "stepmeter/diagnosis/losses.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The seconds of loss that the wait for a CPU explains. Where ranks wait for each other, one
/// rank's wait holds up all. In a long run a neighbour's slowdown is worth a finding too, unless
/// one on CPUs `is_told`.
STEPMETER_COLD inline double excused_seconds(const Run& run, const Summary& summary,
                                             bool waits_for_ranks, bool is_told = false) {
  constexpr double most_seconds = 5;
  if (!summary.resources || run.context.clock == "manual") return 0;
  const double waited = to_seconds(summary.resources->cpu_wait_ns.value_or(0)) +
                        to_seconds(summary.resources->throttled_ns.value_or(0));
  const double excused = (std::min)(waited * (waits_for_ranks ? 5 : 1), most_seconds);
  return is_told ? (std::max)(excused, waited) : excused;
}

/// The seconds that a run must lose for a finding.
STEPMETER_COLD inline double least_loss(const Run& run, const Summary& summary,
                                        bool is_told = false) {
  return hiccup_seconds + excused_seconds(run, summary, run.world_size > 1, is_told);
}

STEPMETER_COLD inline std::string_view unit_or_samples(const Run& run) noexcept {
  return run.unit.empty() ? "samples" : std::string_view(run.unit);
}

/// If each wait in `sync` outlasts a whole step on the host, the device had a backlog to work on
/// during the reads. With a wait after every step, it had none.
STEPMETER_COLD inline bool device_hides_reads(const RunOptions& options,
                                              const Figures& figures) noexcept {
  const std::int64_t steps_per_wait = (std::min)(options.log_every, figures.steps);
  return steps_per_wait > 1 && figures.sync_ns > 0 &&
         figures.sync_ns >= (figures.batch_ns - figures.sync_ns) / steps_per_wait;
}

/// More threads for the loader help only where half a CPU is idle, and none is waited for. Empty if
/// that is not known.
STEPMETER_COLD inline const char* state_of_cpus(const Run& run, const Summary& summary) noexcept {
  const Resources* used = summary.resources ? &*summary.resources : nullptr;
  if (used == nullptr || !used->cpu_ns || !run.context.usable_cpus ||
      used->child_processes == true || run.context.clock == "manual")
    return "";
  const double busy_cpus = ratio(*used->cpu_ns, used->period_ns).value_or(0);
  const bool is_queued = ratio(used->cpu_wait_ns.value_or(0), used->period_ns) > 0.1;
  return *run.context.usable_cpus - busy_cpus >= 0.5 && !is_queued ? "idle" : "busy";
}

STEPMETER_COLD inline Findings& add_reader_share(Findings& findings, const Summary& summary) {
  const double reader = summary.reader_cost.value_or(0);
  const double step = summary.batch_cost.value_or(0);
  return findings.add("reader_bound")
      .figure("reader_share", ratio(reader, step).value_or(0))
      .figure("reader_seconds", reader)
      .figure("step_seconds", step);
}

/// A loop with no prefetching reads for a fifth of its time and is fine; at 30% a loader pays.
/// `told_share` of all step time is reading that another finding tells of.
STEPMETER_COLD inline void check_reader(Findings& findings, const Run& run, const Summary& summary,
                                        double told_share) {
  const double share =
      ratio(summary.reader_cost.value_or(0), summary.batch_cost.value_or(0)).value_or(0);
  if (share - told_share <= 0.3 * (1 - told_share) + 1e-9 ||
      device_hides_reads(run.options, summary))
    return;
  const bool may_wait = (run.options.sync || summary.sync_ns > 0) && run.options.log_every > 1;
  add_reader_share(findings, summary)
      .flag("may_wait_for_device", may_wait)
      .name("cpus", state_of_cpus(run, summary));
  if (!may_wait && share < 1 && summary.ips > 0.0)
    findings.figure("best_rate", summary.ips.value_or(0) / (1 - share))
        .name("unit", unit_or_samples(run));
}

/// Owns what all findings on one run's pace share.
class PaceFindings {
 public:
  PaceFindings(Findings& findings, const Run& run, const Course& course, const Summary& summary)
      : findings_(findings), run_(run), course_(course), summary_(summary) {}

  STEPMETER_COLD void check(double least_seconds) {
    LossFinder finder(course_, summary_, least_seconds, run_.context.clock != "manual");
    const Losses losses = finder.find();
    seconds_ = finder.seconds();
    if (add("warmup_too_short", losses.start))
      findings_.count("warmup_steps", losses.start.slow.step - run_.options.first_step + 1);
    if (losses.stalls.seconds > 0) add_stalls(losses.stalls);
    if (add("slow_after_pause", losses.after_pauses)) {
      findings_.count("pauses", course_.pause_effect.pauses)
          .count("slow_pauses", course_.pause_effect.slow_pauses);
    }
    add("slow_stretches", losses.stretches);
    if (add(losses.end_begins_at_window ? "slow_after_window" : "slowing_down", losses.end))
      findings_.count("after_step", losses.end.after_step);
    check_reader(findings_, run_, summary_, told_reader_share_);
  }

 private:
  STEPMETER_COLD void add_lost(const char* id, double seconds, std::size_t part) {
    findings_.add(id)
        .figure("lost_share", seconds / seconds_)
        .name("part", course_.parts.name_of(part));
    if (part == reader_part) told_reader_share_ += seconds / seconds_;
  }

  STEPMETER_COLD bool add(const char* id, const Loss& loss) {
    if (loss.seconds <= 0) return false;
    const Pace& slow = loss.slow;
    const Pace& usual = loss.usual;
    const std::size_t part = loss.part_of(slow, course_.parts);
    const double factor = ratio(slow.cost(), usual.cost()).value_or(1);
    const auto last_step = static_cast<double>(slow.step);
    add_lost(id, loss.seconds, part);
    findings_.figure("slow_factor", factor)
        .figure("slow_steps", slow.steps)
        .figure("first_step", last_step - slow.steps + 1)
        .figure("last_step", last_step)
        .figure("end_step", last_step + 1)
        .figure("usual_rate", ratio(usual.samples, usual.seconds).value_or(0))
        .figure("slow_rate", ratio(slow.samples, slow.seconds).value_or(0))
        .name("unit", summary_.samples > 0 || summary_.ips ? unit_or_samples(run_) : "steps");
    if (part == PartPlaces::none) return true;
    const double part_usual = usual.parts[part] / usual.steps;
    const double part_slow = slow.parts[part] / slow.steps;
    if (part_slow > part_usual)  // Otherwise its steps had less work.
      findings_.figure("part_usual_seconds", part_usual).figure("part_slow_seconds", part_slow);
    if (part == cpu_wait_part) return true;
    const std::size_t second = loss.part_of(loss.whole, course_.parts, part);
    // If the host is slower, the largest parts lose most, and are no more to blame than the rest.
    const auto slowed_beside = [&](std::size_t other, bool if_too_small) {
      const auto rest_of = [&](const Pace& pace) {
        return pace.seconds - pace.parts[part] -
               (other < pace.parts.size() ? pace.parts[other] : 0);
      };
      const double lost = loss.beyond_usual(slow, rest_of(slow), rest_of(usual));
      if (rest_of(usual) < usual.seconds / 20) return if_too_small;
      return lost > (rest_of(slow) - lost) * (factor - 1) / 2;
    };
    findings_.name("second_part", course_.parts.name_of(second))
        .flag("is_all_slower",
              slowed_beside(PartPlaces::none, false) && slowed_beside(second, true));
    return true;
  }

  STEPMETER_COLD void add_stalls(const Stalls& stalls) {
    add_lost("stalls", stalls.seconds, stalls.part);
    findings_.figure("stalled_steps", stalls.count)
        .count("steps", summary_.steps)
        .name("second_part", course_.parts.name_of(stalls.second_part))
        .flag("starts_epoch", stalls.start_epochs);
    if (stalls.are_slowest_of_intervals) {
      const SlowStep& slowest = summary_.slow_steps[0];
      findings_
          .figure("usual_seconds", ratio(seconds_ - stalls.seconds, summary_.steps).value_or(0))
          .count("slowest_step", slowest.step)
          .figure("slowest_seconds", to_seconds(slowest.batch_ns));
      return;
    }
    findings_.figure("usual_seconds", summary_.batch_quantiles.p50.value_or(0))
        .count("slowest_step", summary_.slowest_step.value_or(0))
        .figure("slowest_seconds", summary_.batch_quantiles.max.value_or(0))
        .flag("by_interval", summary_.quantiles_of != "step");
  }

  Findings& findings_;
  const Run& run_;
  const Course& course_;
  const Summary& summary_;
  double seconds_ = 0;
  double told_reader_share_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
