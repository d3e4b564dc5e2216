#include "goodput/goodput.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/joint_figures.hpp"
#include "model/timeline.hpp"

namespace stepmeter::cli {
namespace {

/// Step numbers, as ranges that do not touch.
class StepSet {
 public:
  /// Adds the steps after `after`, up to `last`.
  void add(std::int64_t after, std::int64_t last) {
    if (last <= after) return;
    auto range = after_by_last_.lower_bound(after);
    for (; range != after_by_last_.end() && range->second <= last;
         range = after_by_last_.erase(range)) {
      after = std::min(after, range->second);
      last = std::max(last, range->first);
    }
    after_by_last_[last] = after;
  }

  [[nodiscard]] std::int64_t count(std::int64_t after, std::int64_t last) const {
    std::int64_t found = 0;
    for (auto range = after_by_last_.upper_bound(after);
         range != after_by_last_.end() && range->second < last; ++range)
      found += std::min(last, range->first) - std::max(after, range->second);
    return found;
  }

 private:
  std::map<std::int64_t, std::int64_t> after_by_last_;
};

/// What one meter's intervals add up to.
struct MeterBooks {
  TrainingTime time;
  ByName<PauseTotal> pauses;
  std::int64_t last_step = 0;
  std::int64_t kept_steps = 0;
  std::int64_t redone_steps = 0;
  std::int64_t missing_steps = 0;  ///< Amid its intervals.
  double kept_samples = 0;
};

std::int64_t share_of(std::int64_t whole, std::int64_t part, std::int64_t parts) {
  if (part == 0 || part == parts) return part == 0 ? 0 : whole;
  return whole / parts * part +
         std::llround(ratio(whole % parts, parts).value_or(0) * static_cast<double>(part));
}

/// Of the measured steps of these attempts; empty if there is none.
std::optional<double> mean_step_ns(const JobList& jobs) {
  Mean mean;
  for (const Job* job : jobs)
    mean.add({static_cast<double>(job->summary.batch_ns), static_cast<double>(job->summary.steps)});
  return mean.value();
}

/// For a training that never got beyond warm-up: the pace of its quickest interval, without that
/// interval's slowest step.
std::optional<double> quickest_step_ns(const JobList& jobs) {
  std::optional<double> quickest;
  for (const Job* job : jobs) {
    const MeterIntervals& meter = *job->intervals[0];
    for (const MeterIntervals::Entry& entry : meter.entries) {
      const Interval interval = meter.store->get(entry.place);
      const auto pace = interval.slowest_ns && interval.steps > 1
                            ? ratio(interval.batch_ns - *interval.slowest_ns, interval.steps - 1)
                            : ratio(interval.batch_ns, interval.steps);
      if (pace > 0 && (!quickest || pace < quickest)) quickest = pace;
    }
  }
  return quickest;
}

/// Below 0 if its steps were quicker than the usual.
std::int64_t ns_beyond_usual(const Interval& interval, double usual_step_ns) {
  return interval.batch_ns -
         std::llround(std::min(usual_step_ns * static_cast<double>(interval.steps), 4e18));
}

/// How much longer the warm-up steps took than the same number of usual steps. The rest of their
/// time counts as kept or redone.
std::int64_t startup_ns_of(const MeterIntervals& meter, double usual_step_ns) {
  std::int64_t ns = 0;
  for (const MeterIntervals::Entry& entry : meter.entries) {
    const Interval interval = meter.store->get(entry.place);
    if (interval.stage == Stage::measured) break;
    if (interval.stage == Stage::warmup) add_to(ns, ns_beyond_usual(interval, usual_step_ns));
  }
  return std::max<std::int64_t>(ns, 0);
}

/// An interval that a checkpoint falls in is divided by its step numbers.
MeterBooks book_meter(const MeterIntervals& meter, const RunOptions& options,
                      std::optional<double> usual_step_ns, const StepSet& later) {
  MeterBooks books;
  const std::int64_t all_startup_ns = usual_step_ns ? startup_ns_of(meter, *usual_step_ns) : 0;
  books.last_step = options.first_step - 1;
  for (const MeterIntervals::Entry& entry : meter.entries) {
    const Interval interval = meter.store->get(entry.place);
    const std::int64_t earliest = interval.step - std::max(options.log_every, interval.steps);
    const std::int64_t after = std::max(books.last_step, earliest);
    add_to(books.missing_steps, after - books.last_step);
    const std::int64_t numbers = interval.step - after;
    const std::int64_t redone = numbers > 0 ? later.count(after, interval.step) : 0;
    const std::int64_t startup_ns =
        interval.stage != Stage::warmup
            ? 0
            : std::clamp<std::int64_t>(ns_beyond_usual(interval, usual_step_ns.value_or(0)), 0,
                                       all_startup_ns - books.time.startup);
    const std::int64_t redone_ns = share_of(interval.batch_ns - startup_ns, redone, numbers);
    const std::int64_t redone_steps = share_of(interval.steps, redone, numbers);
    add_to(books.time.redone, redone_ns);
    books.time.startup += startup_ns;
    add_to(books.time.kept, interval.batch_ns - startup_ns - redone_ns);
    add_to(books.time.paused, interval.paused_ns);
    add_to(books.redone_steps, redone_steps);
    add_to(books.kept_steps, interval.steps - redone_steps);
    books.kept_samples +=
        static_cast<double>(interval.samples - share_of(interval.samples, redone, numbers));
    add_pauses(books.pauses, interval.pauses);
    books.last_step = std::max(books.last_step, interval.step);
  }
  books.missing_steps -= std::min(books.missing_steps, meter.aborted_steps);
  if (meter.status != Status::incomplete) books.time.paused = meter.paused_ns;
  if (!meter.pauses.empty()) books.pauses = meter.pauses;
  return books;
}

/// The job's step time is divided as is that of the meter that paused longest, which waited for no
/// other's pause. After a kill, only meters that logged as far as it did can be held against it.
MeterBooks books_together(const std::vector<MeterBooks>& meters) {
  const auto step_ns = [](const MeterBooks& each) {
    std::int64_t ns = each.time.kept;
    return add_to(ns, each.time.redone), add_to(ns, each.time.startup), ns;
  };
  const auto claim = [&](const MeterBooks& each) {
    return std::tuple(step_ns(each) > 0, each.time.paused, step_ns(each), each.last_step);
  };
  MeterBooks books = *std::max_element(
      meters.begin(), meters.end(),
      [&](const MeterBooks& left, const MeterBooks& right) { return claim(left) < claim(right); });
  JobTime time;
  for (const MeterBooks& each : meters) {
    if (step_ns(each) > 0 && each.last_step == books.last_step)
      time.add_meter(step_ns(each), each.time.paused);
  }
  const std::int64_t own_ns = step_ns(books);
  books.time.redone = share_of(time.batch_ns(), books.time.redone, own_ns);
  books.time.startup = std::min(share_of(time.batch_ns(), books.time.startup, own_ns),
                                time.batch_ns() - books.time.redone);
  books.time.kept = time.batch_ns() - books.time.redone - books.time.startup;
  return books;
}

/// Logs give their starts to the microsecond.
std::int64_t start_ns_of(double seconds) {
  return std::llround(std::clamp(seconds, 0.0, 4e9) * 1e6) * 1000;
}

/// From the first rank's start to the last record of any. Of a rank whose clock is far from the
/// first one's, only its length counts.
void find_span(Attempt& attempt) {
  constexpr std::int64_t longest_ns = 4'000'000'000'000'000'000;
  const JobIntervals& meters = attempt.job->intervals;
  const std::int64_t first_begin = start_ns_of(meters[0]->start_seconds);
  const std::int64_t first_end = first_begin + std::min(meters[0]->wall_ns, longest_ns);
  std::int64_t end = first_end;
  attempt.begin_ns = first_begin;
  for (const auto& meter : meters) {
    const std::int64_t wall_ns = std::min(meter->wall_ns, longest_ns);
    std::int64_t begin = start_ns_of(meter->start_seconds);
    if (begin > first_end || begin + wall_ns < first_begin) begin = first_begin;
    attempt.begin_ns = std::min(attempt.begin_ns, begin);
    end = std::max(end, begin + wall_ns);
  }
  attempt.wall_ns = end - attempt.begin_ns;
}

/// Owns a training while its time is booked.
class Bookkeeper {
 public:
  Bookkeeper(const std::string& name, const Attempts& attempts)
      : mean_step_ns_(mean_step_ns(attempts.jobs)) {
    const JobList& jobs = attempts.jobs;
    if (!mean_step_ns_) mean_step_ns_ = quickest_step_ns(jobs);
    training_.name = name;
    training_.attempts.resize(jobs.size());
    for (std::size_t at = jobs.size(); at-- > 0;) book_attempt(at, *jobs[at]);
    std::reverse(training_.notes.begin(), training_.notes.end());
    lay_out();
    look_for_gaps();
    if (!attempts.changing_tags.empty())
      training_.notes.push_back("Tags that change between attempts: " +
                                joined(attempts.changing_tags));
    if (attempts.is_in_doubt) {
      training_.notes.emplace_back(
          "An attempt fits another training just as well, and was given to the newer. Give each "
          "training its own STEPMETER_NAME");
    }
  }

  Training take() && { return std::move(training_); }

 private:
  void lack(std::string note) {
    training_.lacks_logs = true;
    training_.notes.push_back(std::move(note));
  }

  /// The attempts after it have been booked.
  void book_attempt(std::size_t at, const Job& job) {
    Attempt& attempt = training_.attempts[at];
    attempt.job = &job;
    find_span(attempt);
    std::vector<MeterBooks> meters;
    meters.reserve(job.intervals.size());
    const auto usual_step_ns = job.summary.steps > 0 ? mean_step_ns({&job}) : mean_step_ns_;
    for (const auto& meter : job.intervals)
      meters.push_back(book_meter(*meter, job.run.options, usual_step_ns, later_));
    for (const MeterBooks& meter : meters) attempt.kept_samples += meter.kept_samples;
    attempt.kept_samples /= static_cast<double>(job.run.options.ranks_per_replica);
    const MeterBooks books = books_together(meters);
    attempt.time = books.time;
    attempt.pauses = books.pauses;
    attempt.first_step = job.run.options.first_step;
    attempt.last_step = books.last_step;
    attempt.redone_steps = books.redone_steps;
    add_to(training_.kept_steps, books.kept_steps);
    later_.add(attempt.first_step - 1, attempt.last_step);

    std::int64_t booked = 0;
    for (const std::int64_t part :
         {books.time.kept, books.time.redone, books.time.startup, books.time.paused})
      add_to(booked, part);
    if (booked > attempt.wall_ns) {
      throw BadInput(
          fmt::format("{}: the steps and pauses of the run '{}' take longer than the run",
                      job.source, job.run.name));
    }
    attempt.time.other = attempt.wall_ns - booked;
    if (books.missing_steps > 0) {
      lack(fmt::format(
          "The log of attempt {} lacks the intervals of {} steps, whose time counts as other",
          at + 1, books.missing_steps));
    }
    if (job.ranks < job.run.world_size) {
      lack(fmt::format("Attempt {} has logs of {} of its {} ranks, so ips lacks the others' share",
                       at + 1, job.ranks, job.run.world_size));
    }
  }

  /// Puts the attempts on one time line, and adds them up.
  void lay_out() {
    std::vector<Attempt>& attempts = training_.attempts;
    TrainingTime& time = training_.time;
    for (std::size_t at = 0; at < attempts.size(); ++at) {
      Attempt& attempt = attempts[at];
      const std::int64_t gap = at + 1 == attempts.size()
                                   ? 0
                                   : attempts[at + 1].begin_ns - attempt.begin_ns - attempt.wall_ns;
      if (gap < 0) {
        training_.notes.push_back(fmt::format(
            "By its clock, attempt {} began {} before attempt {} ended. No time counts as down "
            "between them",
            at + 2, detail::duration_text(-gap), at + 1));
      }
      attempt.time.down = std::max<std::int64_t>(gap, 0);
      attempt.begin_ns = training_.wall_ns;
      add_to(training_.wall_ns, attempt.wall_ns + attempt.time.down);
      for (const auto part : {&TrainingTime::kept, &TrainingTime::redone, &TrainingTime::startup,
                              &TrainingTime::paused, &TrainingTime::down, &TrainingTime::other})
        add_to(time.*part, attempt.time.*part);
      add_pauses(training_.pauses, attempt.pauses);
      add_to(training_.redone_steps, attempt.redone_steps);
      training_.kept_samples += attempt.kept_samples;
    }
  }

  /// A killed attempt may have gone on for up to one interval after its last record.
  void look_for_gaps() {
    const std::vector<Attempt>& attempts = training_.attempts;
    if (attempts[0].first_step > 1) {
      training_.notes.push_back(fmt::format(
          "The logs begin at step {}, so earlier attempts are left out", attempts[0].first_step));
    }
    std::int64_t logged = attempts[0].first_step - 1;
    std::int64_t reached = logged;
    std::int64_t unlogged = 0;
    for (std::size_t at = 0; at < attempts.size(); ++at) {
      const Attempt& attempt = attempts[at];
      const Job& job = *attempt.job;
      if (attempt.first_step - 1 > reached) {
        lack(fmt::format(
            "No log has steps {} to {}, so their time counts as down. A log from before attempt {} "
            "is missing, or its first_step is wrong",
            logged + 1, attempt.first_step - 1, at + 1));
      } else if (attempt.first_step - 1 > logged) {
        add_to(unlogged, attempt.first_step - 1 - logged);
      }
      std::int64_t end = attempt.last_step;
      add_to(end, job.recovered ? job.run.options.log_every : job.summary.aborted_steps);
      reached = std::max(reached, end);
      logged = std::max(logged, attempt.last_step);
    }
    const auto was_killed = [](const Attempt& attempt) { return attempt.job->recovered; };
    if (std::any_of(attempts.begin(), attempts.end() - 1, was_killed)) {
      training_.notes.emplace_back(
          "After each kill, down holds up to one interval, with its pauses, that was never logged");
    }
    if (unlogged > 0) {
      training_.notes.push_back(fmt::format(
          "Checkpoints kept {} that no record tells of. They count as down, so the figures are "
          "low; a smaller STEPMETER_LOG_EVERY would help",
          counted(static_cast<std::size_t>(unlogged), "step")));
    }
    if (logged > attempts.back().last_step) {
      training_.notes.push_back(fmt::format(
          "Steps {} to {} count as kept, as the last attempt has not run them again yet",
          attempts.back().last_step + 1, logged));
    }
  }

  Training training_;
  std::optional<double> mean_step_ns_;  ///< For an attempt that did not get beyond warm-up.
  StepSet later_;                       ///< What the attempts that have been booked ran.
};

}  // namespace

Trainings book_trainings(const std::string& name, const JobList& jobs) {
  Trainings trainings;
  for (Attempts& attempts : find_trainings(jobs)) {
    const JobList& some = attempts.jobs;
    const auto bare = std::find_if(some.begin(), some.end(),
                                   [](const Job* job) { return job->intervals.empty(); });
    if (attempts.refusal.empty() && bare != some.end()) {
      attempts.refusal = fmt::format(
          "{} is a saved summary, which has no intervals. Give the JSON logs", (*bare)->source);
    }
    try {
      if (attempts.refusal.empty()) trainings.booked.push_back(Bookkeeper(name, attempts).take());
    } catch (const BadInput& error) {  // A report can still show its runs.
      attempts.refusal = error.what();
    }
    if (!attempts.refusal.empty()) trainings.refused.push_back(std::move(attempts));
  }
  return trainings;
}

}  // namespace stepmeter::cli
