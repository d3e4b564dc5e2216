#include "watch/watcher.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <set>
#include <thread>

#include "outcome.hpp"
#include "process/processes.hpp"
#include "process/watched_program.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "watch/dashboards.hpp"
#include "watch/meter_tracker.hpp"
#include "watch/program_judge.hpp"
#include "watch/scope_trace.hpp"
#include "watch/watch_log.hpp"
#include "watch/watch_output.hpp"

namespace stepmeter::cli {
namespace {

double steady_seconds() { return to_seconds(detail::steady_ns()); }

bool any_job_is(const WatchSnapshot& snapshot, MeterState state) {
  return std::any_of(snapshot.jobs.begin(), snapshot.jobs.end(),
                     [&](const LiveJob& job) { return job.state() == state; });
}

bool turns_off_pages(const Strings& program) {
  const auto sets_it = [](const std::string& word) { return contains(word, "STEPMETER_LIVE="); };
  return std::getenv("STEPMETER_LIVE") != nullptr ||
         std::any_of(program.begin(), program.end(), sets_it);
}

/// Finds the time in which this process was suspended: it neither slept as planned nor worked.
class SuspensionCheck {
 public:
  void sleep(double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    expected_at_ += seconds;
  }

  /// Since the last call. A short delay is the scheduler's, and gives 0.
  double take_seconds(double now) {
    const double cpu_seconds = ratio(std::clock(), CLOCKS_PER_SEC).value_or(0);
    const double late = now - std::exchange(expected_at_, now) -
                        (cpu_seconds - std::exchange(cpu_seconds_, cpu_seconds));
    return late > 0.1 ? late : 0;
  }

 private:
  double expected_at_ = steady_seconds();
  double cpu_seconds_ = 0;
};

/// Owns the state of one `watch`.
class Watcher {
 public:
  Watcher(const WatchFlags& flags, const Strings& program)
      : flags_(flags),
        tracker_(flags.logs),
        output_(!program.empty(), flags.json, flags.every_seconds),
        dashboards_(flags.tensorboard, flags.prometheus, flags.logs, flags.names),
        judge_(flags, [this] { return program_->processes(); }) {
    if (!flags.trace.empty()) trace_.emplace(flags.trace, flags.logs);
    const bool has_dashboard = !flags.tensorboard.empty() || !flags.prometheus.empty();
    if (has_dashboard) tracker_.read_all(dashboards_.curves());
    if (program.empty()) return;
    Invocation invocation{program, {}, flags.relay};
    // No program may be ended while one of its meters moves, even one without a page.
    if (has_dashboard || flags.stop_on_hang || turns_off_pages(program))
      ask_for_records(invocation);
    program_.emplace(invocation);
  }

  int look_once() {
    look();
    if (!knows_activity_) {
      suspension_.sleep(Activity::first_span_seconds);
      look();
    }
    if (snapshot_.jobs.empty() && !flags_.names.empty() && !flags_.logs.empty())
      throw BadInput(notes_.back());
    take_stacks_of_new_hangs();
    output_.show_last(snapshot_, notes_, true);
    if (trace_) write_trace();
    dashboards_.update(snapshot_, true);
    if (output_.error() && !output_.is_closed())
      throw BadInput("cannot write to stdout: " + output_.error().message());
    if (dashboards_.has_failed()) return exit_bad_input;
    return any_job_is(snapshot_, MeterState::hung) || any_job_is(snapshot_, MeterState::dead)
               ? exit_unusable
               : exit_fine;
  }

  int keep_looking() {
    if (!program_) catch_interrupts();
    while (true) {
      std::optional<Ending> ending;
      if (program_) ending = program_->ending();
      look_and_record();
      if (ending && ending->code != 0) {
        tracker_.take_exit_code(ending->code, started_seconds_);
        look_and_record();
      }
      const bool must_stop = flags_.stop_on_hang && !ending && snapshot_.is_program_hung;
      const bool is_last = ending || must_stop || interrupt() != 0;
      dashboards_.update(snapshot_, is_last);
      if (is_last) output_.show_last(snapshot_, notes_, false);
      if (ending) return ending->code;
      if (must_stop) return stop_program();
      if (interrupt() != 0) return 128 + interrupt();
      output_.show(snapshot_, notes_);
      if (output_.is_closed() && !program_) return exit_fine;
      nap();
    }
  }

 private:
  void ask_for_records(Invocation& invocation) try {
    tracker_.add_private_log(watch_log_.emplace().path());
    invocation.variables[detail::watch_log_variable] = watch_log_->path();
  } catch (const BadInput& error) {
    say(error.what());
  }

  void look() {
    const double now = steady_seconds();
    if (const double seconds = suspension_.take_seconds(now); seconds > 0) {
      tracker_.excuse(seconds, now);
      judge_.excuse(seconds);
    }
    for (const LiveMeter* meter : std::exchange(snapshot_, {}).superseded) tracker_.forget(*meter);
    const bool searches = now >= search_at_;
    const std::clock_t cpu_before = std::clock();
    if (searches && program_) search_program();
    if (searches && !program_ && flags_.logs.empty())
      problems_ = tracker_.find_pages(all_processes());
    // On a host with very many open files, the search must not take much of a CPU.
    if (searches)
      search_at_ =
          now + std::max(program_ ? 0.05 : 1.0,
                         50 * ratio(std::clock() - cpu_before, CLOCKS_PER_SEC).value_or(0));
    // One time stands for the whole look, so a suspension in the middle of it is no silence.
    const LiveMeters meters = tracker_.look(now, searches);
    knows_activity_ = tracker_.look_at_activity(flags_.hang_after_seconds);
    if (program_) judge_.take_meters(meters);
    snapshot_ = judge_meters(meters, now, flags_.hang_after_seconds);
    if (watch_log_) watch_log_->free_before(tracker_.private_bytes_read());
    notes_ = problems_;
    if (!problems_.empty()) judge_.note_sign_of_life(now);
    if (program_) judge_.judge(snapshot_, tracker_.log_changes(), notes_);
    if (!flags_.names.empty()) keep_named_jobs();
    if (meters.empty() && problems_.empty() && !program_) {
      notes_ = {flags_.logs.empty()
                    ? "No meter can be seen on this host. One with STEPMETER_LIVE=0, or of another "
                      "user or group as after newgrp, shows only in its log: watch that"
                    : "No JSON record has been found. Set STEPMETER_LOG for the trainer, and watch "
                      "that file"};
    }
  }

  void search_program() {
    const std::vector<std::int64_t> processes = program_->processes();
    problems_ = tracker_.find_pages(processes);
    judge_.take_processes(processes);
  }

  void keep_named_jobs() {
    std::vector<LiveJob>& jobs = snapshot_.jobs;
    const bool had_jobs = !jobs.empty();
    const auto is_other = [&](const LiveJob& job) {
      return !flags_.shows(job.meters[0]->run.name);
    };
    jobs.erase(std::remove_if(jobs.begin(), jobs.end(), is_other), jobs.end());
    if (jobs.empty() && (had_jobs || !program_))
      notes_.push_back(fmt::format("No job has the name {}", joined(flags_.names, " or ")));
  }

  /// A fault of the watcher's own must not end the program.
  void look_and_record() try {
    look();
    std::set<std::string> troubled;
    for (const LiveJob& job : snapshot_.jobs) {
      if (job.is_in_trouble()) troubled.insert(job.meters[0]->run.run);
    }
    const bool is_news =
        !std::includes(troubled_.begin(), troubled_.end(), troubled.begin(), troubled.end());
    troubled_ = std::move(troubled);
    if (is_news && trace_) write_trace();
    take_stacks_of_new_hangs();
  } catch (const std::exception& error) {
    if (std::exchange(last_error_, error.what()) != error.what()) say(error.what());
  }

  void take_stacks_of_new_hangs() {
    std::set<std::string> hung;
    const auto take = [&](const LiveJob& job) {
      hung.insert(job.meters[0]->run.run);
      const bool is_to_be_ended =
          flags_.stop_on_hang && snapshot_.is_program_hung && job.is_of_program();
      if (is_to_be_ended || hung_.count(job.meters[0]->run.run) == 0)
        output_.add_stacks(stacks_of(job));
    };
    for (const LiveJob& job : snapshot_.jobs) {
      if (job.is_hung && !job.is_bystander) take(job);
    }
    if (!snapshot_.program_alarm.empty()) {
      LiveMeter stand_in;
      stand_in.run.name = "the program";
      stand_in.pid = program_->pid();
      stand_in.was_seen_alive = true;
      stand_in.owner = Owner::descendant;
      LiveJob job;
      job.meters = {&stand_in};
      take(job);
    }
    hung_ = std::move(hung);
  }

  void write_trace() const {
    const std::string trace = scope_trace(
        snapshot_, [&](const LiveMeter& meter) { return tracker_.latest_scopes(meter); });
    if (trace.empty())
      return say("no trace is written: that needs the live page of a meter on this host");
    trace_->write(trace);
  }

  int stop_program() {
    say("ending the program, as it is hung");
    if (!program_->stop()) say("some of its processes cannot be killed. Stop them yourself");
    look_and_record();
    dashboards_.update(snapshot_, true);
    return exit_unusable;
  }

  /// Looks often where that is cheap, so that it sees which rank died first.
  void nap() {
    std::size_t meters = 0;
    for (const LiveJob& job : snapshot_.jobs) meters += job.meters.size();
    suspension_.sleep(std::clamp(static_cast<double>(meters) / 1000, 0.1, 0.7));
  }

  const WatchFlags& flags_;
  MeterTracker tracker_;
  WatchOutput output_;
  Dashboards dashboards_;
  ProgramJudge judge_;
  SuspensionCheck suspension_;
  std::optional<WatchLog> watch_log_;
  std::optional<Output> trace_;
  std::optional<WatchedProgram> program_;
  WatchSnapshot snapshot_;
  Strings problems_;
  Strings notes_;
  std::set<std::string> troubled_;
  std::set<std::string> hung_;
  std::string last_error_;
  double search_at_ = 0;
  bool knows_activity_ = true;
  double started_seconds_ = seconds_since_1970();
};

}  // namespace

int watch(const WatchFlags& flags, const Strings& program) {
  Watcher watcher(flags, program);
  return flags.once ? watcher.look_once() : watcher.keep_looking();
}

}  // namespace stepmeter::cli
