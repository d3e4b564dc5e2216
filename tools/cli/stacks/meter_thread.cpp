#include "stacks/meter_thread.hpp"

#include <algorithm>
#include <utility>

#include "process/process_watch.hpp"
#include "process/processes.hpp"

namespace stepmeter::cli {
namespace {

std::int64_t sleep_ns_of(const ThreadTimes& times) {
  return times.at_ns - times.run_ns - times.wait_ns;
}

}  // namespace

void MeterThread::follow(std::int64_t thread) {
  if (std::exchange(thread_, thread) == thread) return;
  times_.reset();
  reader_.reset();
  our_id_ = thread;
  for (const std::int64_t each : threads_of(pid_)) {
    if (own_pid_of(each) == thread) our_id_ = each;
  }
  process_ = process_of(our_id_);
  if (process_ != 0) reader_.emplace(process_, our_id_);
}

// A page of 0.3 names no thread. It is then the main one, unless only others are seen to run.
bool MeterThread::is_thread(std::int64_t thread) {
  if (meter_.page().thread() == 0 && (thread_ == 0 || thread == meter_.page().run().context.pid))
    follow(thread);
  return thread == thread_;
}

bool MeterThread::sleeps() const {
  // The count of a running thread lags by up to a tick.
  constexpr std::int64_t longest_tick_ns = 10'000'000;
  return !times_ || times_->at_ns - seen_asleep_ns_ < 1'000'000'000 ||
         sleep_ns_of(*times_) - sampled_sleep_ns_ > longest_tick_ns;
}

void MeterThread::check_for_rivals(const ThreadTimes& now) {
  constexpr std::size_t cpu_field = 36;
  const std::int64_t span_ns = now.at_ns - at_last_check_.at_ns;
  if (span_ns < 200'000'000) return;
  const std::int64_t wait_ns = now.wait_ns - std::exchange(at_last_check_, now).wait_ns;
  const Strings fields = 3 * wait_ns > span_ns ? stat_fields_of(our_id_) : Strings();
  shared_cpu_ = fields.size() > cpu_field ? parse_integer(fields[cpu_field]) : std::nullopt;
}

void MeterThread::look(const Unwind& unwind) {
  if (const std::int64_t named = meter_.page().thread()) follow(named);
  if (!reader_) return;
  const std::optional<ThreadState> asleep = reader_->state_if_asleep();
  const std::optional<ThreadTimes> now = reader_->times();
  const std::optional<ThreadTimes> before = std::exchange(times_, now);
  if (!now) return;
  if (!before) {
    sampled_sleep_ns_ = sleep_ns_of(at_last_check_ = *now);
    return;
  }
  check_for_rivals(*now);
  // A wait is counted once it is over, so its middle lies further back than that of the two looks.
  const std::int64_t wait_ns = now->wait_ns - before->wait_ns;
  Observation counts{std::max(before->at_ns, (before->at_ns + now->at_ns - wait_ns) / 2)};
  counts.cpu_wait_seconds = to_seconds(wait_ns);
  meter_.add(counts);
  counts = {now->at_ns};
  counts.others_cpu_seconds = -to_seconds(now->run_ns - before->run_ns);
  meter_.add(counts);
  if (!asleep) return;
  seen_asleep_ns_ = now->at_ns;
  // A sample stands for the sleep since the last one. Far more than the time between two looks is
  // no sleep that it could have met, but time that a hypervisor has taken.
  const std::int64_t sleep_ns =
      sleep_ns_of(*now) - std::exchange(sampled_sleep_ns_, sleep_ns_of(*now));
  const std::int64_t most_ns = 8 * (now->at_ns - before->at_ns);
  meter_.add({now->at_ns, unwind(process_, *asleep),
              to_seconds(std::clamp<std::int64_t>(sleep_ns, 0, most_ns)), false, true});
}

}  // namespace stepmeter::cli
