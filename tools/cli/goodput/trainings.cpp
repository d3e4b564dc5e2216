#include "goodput/trainings.hpp"

#include <algorithm>
#include <list>

#include "model/resuming.hpp"

namespace stepmeter::cli {
namespace {

std::int64_t first_step_of(const Job* job) { return job->run.options.first_step; }

bool resumes(const Job* job) { return first_step_of(job) > 1; }

bool has_finished(const Job* job) { return job->summary.status == Status::ok; }

std::string why_no_training(const JobList& jobs, bool has_others, bool others_resume) {
  if (jobs[0]->nameless) return "its run record is missing, so its name and start are unknown";
  if (std::none_of(jobs.begin(), jobs.end(), resumes)) {
    if (others_resume)
      return "no resumed run goes on from there: that run finished, or its tags differ";
    return "no run starts after step 1, so none was resumed. A trainer that resumes must set "
           "Options::first_step to the step after its checkpoint";
  }
  if (jobs.size() == 1 && has_others)
    return "runs that go back into finished work are repeats or branches, not attempts. A trainer "
           "that stops early must call finish(Status::interrupted)";
  for (std::size_t at = 1; at < jobs.size(); ++at) {
    const Job& earlier = *jobs[at - 1];
    const Job& job = *jobs[at];
    if (job.run.unit != earlier.run.unit)
      return fmt::format("one run counts '{}' and the next '{}'", earlier.run.unit, job.run.unit);
    if (!ran_at_once(earlier, job)) continue;
    return fmt::format(
        "the runs of {} in {} and of {} in {} ran at the same time, or their hosts' clocks are far "
        "apart. Give each training its own STEPMETER_NAME, or name the logs of one",
        earlier.run.started, earlier.source, job.run.started, job.source);
  }
  return "";
}

/// It may come out too low, as steps that were aborted or profiled are left out.
std::int64_t last_step_of(const Job& job) {
  std::int64_t step = first_step_of(&job) - 1;
  if (job.summary.steps > 0) add_to(step, job.run.options.warmup_steps);
  add_to(step, job.summary.steps);
  return step;
}

struct Part : Attempts {
  void add(const Job* job) {
    if (has_finished(job)) finished_step = last_step_of(*job);
    tags.add_attempt(job->run.tags);
    jobs.push_back(job);
  }

  TrainingTags tags;
  std::int64_t finished_step = 0;
};
using Parts = std::list<Part>;

/// Returns false if it goes on with none. `parts` stay in order of their last attempts.
bool add_resumed(Parts& parts, const Job* job) {
  std::vector<Parts::iterator> places;
  for (auto each = parts.end(); each != parts.begin() && places.size() < most_trainings_searched;)
    places.insert(places.begin(), --each);
  std::vector<const TrainingTags*> trainings;
  trainings.reserve(places.size());
  for (const auto& place : places) trainings.push_back(&place->tags);
  const auto found = find_continued(job->run, trainings, [&](std::size_t at) {
    const Job& earlier = *places[at]->jobs.back();
    return LastAttempt{last_step_of(earlier),
                       has_finished(&earlier),
                       places[at]->finished_step,
                       first_step_of(places[at]->jobs.front()),
                       has_real_clock(job->run) ? earlier.end_seconds() - job->start_seconds : 0,
                       first_step_of(&earlier) == first_step_of(job) &&
                           earlier.summary.steps == job->summary.steps};
  });
  if (!found) return false;
  Part& part = *places[found->training];
  part.add(job);
  part.is_in_doubt = part.is_in_doubt || found->is_in_doubt;
  parts.splice(parts.end(), parts, places[found->training]);
  return true;
}

/// The part before `later` that it starts over from, or null.
Part* restarted_by(Parts& parts, Parts::iterator later) {
  auto earlier = later;
  for (std::size_t count = 0; earlier != parts.begin() && count < most_trainings_searched;
       ++count) {
    --earlier;
    if (starts_over(earlier->jobs, earlier->tags, later->jobs, later->tags)) return &*earlier;
    if (earlier->tags.last() == later->jobs.front()->run.tags) break;
  }
  return nullptr;
}

/// `parts` are in order of start. The newest come first, as they show which tags change.
void join_restarts(Parts& parts) {
  for (auto later = parts.end(); later != parts.begin();) {
    --later;
    Part* earlier = resumes(later->jobs.front()) ? nullptr : restarted_by(parts, later);
    if (earlier == nullptr) continue;
    JobList& jobs = earlier->jobs;
    const auto added = jobs.insert(jobs.end(), later->jobs.begin(), later->jobs.end());
    std::inplace_merge(jobs.begin(), added, jobs.end(), began_earlier);
    earlier->tags.add_attempts(later->tags);
    earlier->is_in_doubt = earlier->is_in_doubt || later->is_in_doubt;
    later = parts.erase(later);
  }
}

/// A job that is requeued after it has finished finds nothing left to do.
Attempts take_idle_end(JobList& jobs) {
  Attempts idle;
  idle.refusal = "it took no step, and the training had finished before it";
  while (jobs.size() > 1 && has_finished(jobs.back()) && has_finished(jobs[jobs.size() - 2]) &&
         jobs.back()->summary.steps == 0 && jobs.back()->summary.wall_samples == 0) {
    idle.jobs.push_back(jobs.back());
    jobs.pop_back();
  }
  return idle;
}

}  // namespace

std::vector<Attempts> find_trainings(const JobList& jobs) {
  Parts parts;
  for (const Job* job : jobs) {
    if (!resumes(job) || !add_resumed(parts, job)) parts.emplace_back().add(job);
  }
  parts.sort([](const Part& left, const Part& right) {
    return began_earlier(left.jobs.front(), right.jobs.front());
  });
  const bool any_resumes = std::any_of(jobs.begin(), jobs.end(), resumes);
  if (any_resumes) join_restarts(parts);
  std::vector<Attempts> trainings;
  const auto add = [&](Attempts part) {
    if (!part.refusal.empty() && !trainings.empty() && trainings.back().refusal == part.refusal) {
      trainings.back().jobs.insert(trainings.back().jobs.end(), part.jobs.begin(), part.jobs.end());
    } else if (!part.jobs.empty()) {
      trainings.push_back(std::move(part));
    }
  };
  for (Part& part : parts) {
    Attempts idle = take_idle_end(part.jobs);
    part.refusal = why_no_training(part.jobs, parts.size() > 1, any_resumes);
    part.changing_tags.assign(part.tags.changing().begin(), part.tags.changing().end());
    add(part);
    add(std::move(idle));
  }
  return trainings;
}

}  // namespace stepmeter::cli
