#include "watch/hangs.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "model/launches.hpp"
#include "watch/silence.hpp"

namespace stepmeter::cli {
namespace {

template <class Test>
LiveMeters meters_that(const LiveMeters& meters, Test test) {
  LiveMeters found;
  std::copy_if(meters.begin(), meters.end(), std::back_inserter(found),
               [&](const LiveMeter* meter) { return test(*meter); });
  return found;
}

/// Those with the least `figure`.
template <class Figure>
LiveMeters least_by(const LiveMeters& meters, Figure figure) {
  if (meters.empty()) return {};
  auto least = figure(*meters[0]);
  for (const LiveMeter* meter : meters) least = std::min(least, figure(*meter));
  return meters_that(meters, [&](const LiveMeter& meter) { return figure(meter) <= least; });
}

std::vector<LiveJob> live_jobs_of(const LiveMeters& meters) {
  std::vector<LiveJob> jobs;
  for (const JobRuns& runs : find_jobs({meters.begin(), meters.end()})) {
    LiveJob& job = jobs.emplace_back();
    job.rank_count = static_cast<std::int64_t>(runs.ranks.size());
    for (LoggedRun* meter : runs.meters()) job.meters.push_back(static_cast<LiveMeter*>(meter));
  }
  return jobs;
}

/// Jobs that may be waiting for each other, as they share a process or a launch.
using LinkedJobs = std::vector<LiveJob*>;

std::vector<LinkedJobs> link_jobs(std::vector<LiveJob>& jobs) {
  std::vector<std::size_t> leaders(jobs.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t at) {
    while (leaders[at] != at) at = leaders[at] = leaders[leaders[at]];
    return at;
  };
  std::map<std::tuple<std::string_view, std::int64_t, std::int64_t>, std::size_t> first_with;
  const auto join = [&](std::size_t at, std::string_view text, std::int64_t kind,
                        std::int64_t number) {
    const std::size_t other = first_with.try_emplace({text, kind, number}, at).first->second;
    leaders[leader_of(at)] = leader_of(other);
  };
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    for (const LiveMeter* meter : jobs[at].meters) {
      const Run& run = meter->run;
      if (run.context.pid > 0)
        join(at, run.context.host, run.context.pid_namespace.value_or(0), run.context.pid);
      if (run.job && run.world_size > 1) join(at, *run.job, -1, run.world_size);
    }
  }
  std::map<std::size_t, LinkedJobs> by_leader;
  for (std::size_t at = 0; at < jobs.size(); ++at) by_leader[leader_of(at)].push_back(&jobs[at]);
  std::vector<LinkedJobs> linked;
  linked.reserve(by_leader.size());
  for (auto& entry : by_leader) linked.push_back(std::move(entry.second));
  return linked;
}

/// The one rank that is not where all the others are, if there is such a one.
LiveMeters odd_one_out(const LiveMeters& ranks) {
  std::map<std::pair<std::int64_t, std::string>, LiveMeters> places;
  for (LiveMeter* rank : ranks) {
    const Scope& scope = rank->wait() != nullptr ? *rank->wait() : rank->scopes.back();
    if (scope.kind == ScopeKind::sync) return {};  // The device may be waiting for any rank.
    places[{scope.step, scope.text()}].push_back(rank);
  }
  if (places.size() != 2 || ranks.size() < 3) return {};
  for (const auto& place : places) {
    if (place.second.size() == 1) return place.second;
  }
  return {};
}

LiveMeters suspects_of_death(const LiveMeters& dead) {
  // A launcher ends the other ranks soon after, and they die where they wait.
  const auto order = [](const LiveMeter& meter) {
    return std::pair(meter.died_at, meter.wait() != nullptr);
  };
  LiveMeters first = least_by(dead, order);
  if (first.size() > 1 && !first[0]->has_page())
    first = least_by(first, [](const LiveMeter& meter) { return meter.step(); });
  return first.size() == dead.size() && dead.size() > 1 ? LiveMeters() : first;
}

/// A stopped rank; or else one that is in no transfer while others wait in one. If all wait, it is
/// the one in a different transfer or step, which may have skipped a transfer.
LiveMeters suspects_of_hang(const LiveMeters& workers, std::int64_t world_size) {
  const auto are = [&](MeterState state) {
    return meters_that(workers, [state](const LiveMeter& meter) { return meter.state == state; });
  };
  if (LiveMeters stopped = are(MeterState::stopped); !stopped.empty()) return stopped;
  LiveMeters running = are(MeterState::running);
  if (!std::all_of(running.begin(), running.end(),
                   [](const LiveMeter* meter) { return meter->has_page(); })) {
    const LiveMeters behind =
        least_by(running, [](const LiveMeter& meter) { return meter.progress.step; });
    return behind.size() < running.size() || world_size == 1 ? behind : LiveMeters();
  }
  LiveMeters busy =
      meters_that(running, [](const LiveMeter& meter) { return meter.wait() == nullptr; });
  if (busy.size() < running.size() && !busy.empty()) return busy;
  if (busy.size() == 1) return busy;
  if (world_size == 1)
    return least_by(busy, [](const LiveMeter& meter) { return -meter.active_at; });
  if (LiveMeters finished = are(MeterState::finished); busy.empty() && !finished.empty())
    return finished;
  return odd_one_out(running);
}

/// A meter that takes no steps, such as a server's, is never a suspect.
void find_suspects(LiveJob& job) {
  const LiveMeters workers =
      meters_that(job.meters, [](const LiveMeter& meter) { return meter.took_step; });
  const auto is_dead = [](const LiveMeter& meter) { return meter.state == MeterState::dead; };
  if (job.state() == MeterState::dead) {
    job.suspects = meters_that(suspects_of_death(meters_that(job.meters, is_dead)),
                               [](const LiveMeter& meter) { return meter.took_step; });
  } else if (job.is_hung) {
    job.suspects = suspects_of_hang(workers, job.meters[0]->run.world_size);
  }
}

bool stand_still(const LiveMeters& meters, double now) {
  const double limit = silence_limit(meters, recent_seconds);
  return std::all_of(meters.begin(), meters.end(), [&](const LiveMeter* meter) {
    return (meter->has_ended() || !meter->pause) && now - meter->active_at >= limit;
  });
}

void judge_linked_jobs(const LinkedJobs& linked_jobs, double now, double hang_after_seconds) {
  LiveMeters meters;
  for (const LiveJob* job : linked_jobs)
    meters.insert(meters.end(), job->meters.begin(), job->meters.end());
  const double limit = silence_limit(meters, hang_after_seconds);
  const auto is_quiet = [&](const LiveMeter* meter) { return meter->quiet_seconds(now) >= limit; };
  const bool is_hung = std::all_of(meters.begin(), meters.end(), is_quiet) &&
                       now - last_work_on_something_new(meters) >= limit;
  const bool stands_still = is_hung || stand_still(meters, now);
  const auto runs = [](const LiveMeter* meter) { return meter->state == MeterState::running; };
  const LiveJob* last_active = nullptr;
  for (LiveJob* job : linked_jobs) {
    job->shares_hang = is_hung && std::any_of(meters.begin(), meters.end(), runs);
    job->is_hung = is_hung && std::any_of(job->meters.begin(), job->meters.end(), runs);
    job->stands_still = job->state() != MeterState::finished && (stands_still || job->has_ended());
    if (!job->is_in_trouble()) continue;
    const auto claim = [](const LiveJob& each) {
      const auto took_step = [](const LiveMeter* meter) { return meter->took_step; };
      return std::pair(std::any_of(each.meters.begin(), each.meters.end(), took_step),
                       each.active_at());
    };
    if (last_active == nullptr || claim(*job) > claim(*last_active)) last_active = job;
  }
  for (LiveJob* job : linked_jobs) {
    job->is_bystander = job->is_in_trouble() && job != last_active;
    if (job == last_active) find_suspects(*job);
    if (job->is_in_trouble() || now - job->active_at() >= limit / 2) continue;
    job->silent = meters_that(job->meters, [&](const LiveMeter& meter) {
      return meter.took_step && !meter.has_ended() && is_quiet(&meter);
    });
  }
}

/// A job is replaced by a later one of its name once it has ended. Where only its log is known, it
/// is also replaced if it has long been silent, or the later one resumes with its tags. `is_among`
/// picks the jobs that may replace each other.
template <class Test>
void mark_replaced(std::vector<LiveJob>& jobs, Test is_among) {
  ByName<double> latest_starts;
  std::map<std::pair<std::string, Tags>, double> latest_resumptions;
  for (const LiveJob& job : jobs) {
    if (!is_among(job)) continue;
    const LiveMeter& first = *job.meters[0];
    latest_starts[first.run.name] = first.start_seconds;
    if (first.run.options.first_step > 1)
      latest_resumptions[{first.run.name, first.run.tags}] = first.start_seconds;
  }
  for (LiveJob& job : jobs) {
    if (!is_among(job)) continue;
    const Run& run = job.meters[0]->run;
    job.is_replaced =
        std::all_of(job.meters.begin(), job.meters.end(), [&](const LiveMeter* meter) {
          if (meter->has_ended() || (job.is_hung && !meter->has_page()))
            return meter->end_seconds() < latest_starts[run.name];
          return !meter->was_seen_alive &&
                 meter->end_seconds() < latest_resumptions[{run.name, run.tags}];
        });
  }
}

/// A death is shown for a moment. Only what has ended is forgotten, as the others may go on after
/// all.
void drop_replaced(WatchSnapshot& snapshot) {
  const auto just_died = [&](const LiveMeter* meter) {
    constexpr double death_shown_seconds = 10;
    return meter->state == MeterState::dead && meter->was_seen_alive &&
           snapshot.now - meter->died_at < death_shown_seconds;
  };
  for (LiveJob& job : std::exchange(snapshot.jobs, {})) {
    if (!job.is_replaced || std::any_of(job.meters.begin(), job.meters.end(), just_died)) {
      snapshot.jobs.push_back(std::move(job));
    } else if (job.has_ended()) {
      snapshot.superseded.insert(snapshot.superseded.end(), job.meters.begin(), job.meters.end());
    }
  }
}

}  // namespace

MeterState LiveJob::state() const {
  MeterState worst = MeterState::finished;
  for (const LiveMeter* meter : meters) worst = std::max(worst, state_of(*meter));
  return worst;
}

bool LiveJob::has_ended() const {
  return std::all_of(meters.begin(), meters.end(),
                     [](const LiveMeter* meter) { return meter->has_ended(); });
}

Owner LiveJob::owner() const {
  Owner surest = Owner::other;
  for (const LiveMeter* meter : meters) surest = std::max(surest, meter->owner.value_or(surest));
  return surest;
}

bool LiveJob::suspects_rank(const LiveMeter& meter) const {
  return std::find(suspects.begin(), suspects.end(), &meter) != suspects.end();
}

std::string LiveJob::name() const {
  const LiveMeter& first = *meters[0];
  std::string text = fmt::format("{:.28}", detail::one_line(first.run.name));
  if (shares_name && first.pid > 0) text += fmt::format(" [pid {}]", first.pid);
  return text;
}

double LiveJob::active_at() const {
  double latest = meters[0]->active_at;
  for (const LiveMeter* meter : meters) latest = std::max(latest, meter->active_at);
  return latest;
}

WatchSnapshot judge_meters(const LiveMeters& meters, double now, double hang_after_seconds) {
  WatchSnapshot snapshot{now, live_jobs_of(meters), {}};
  for (const LinkedJobs& linked_jobs : link_jobs(snapshot.jobs))
    judge_linked_jobs(linked_jobs, now, hang_after_seconds);
  mark_replaced(snapshot.jobs, [](const LiveJob& /*job*/) { return true; });
  // Another program's job replaces none of the watched program's.
  mark_replaced(snapshot.jobs, [](const LiveJob& job) { return job.is_of_program(); });
  drop_replaced(snapshot);
  std::stable_sort(
      snapshot.jobs.begin(), snapshot.jobs.end(),
      [](const LiveJob& left, const LiveJob& right) { return left.state() > right.state(); });
  ByName<int> counts;
  for (const LiveJob& job : snapshot.jobs) ++counts[job.meters[0]->run.name];
  for (LiveJob& job : snapshot.jobs) job.shares_name = counts[job.meters[0]->run.name] > 1;
  return snapshot;
}

}  // namespace stepmeter::cli
