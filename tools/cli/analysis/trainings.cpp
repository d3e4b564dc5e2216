#include "analysis/trainings.hpp"

#include <algorithm>

namespace stepmeter::cli {
namespace {

std::int64_t first_step_of(const Job* job) { return job->run.options.first_step; }

bool resumes(const Job* job) { return first_step_of(job) > 1; }

/// After a job that finished, one that does the same work again is a repeat, as is one that starts
/// no later than all before it.
bool begins_anew(const Side& attempts, const Job* job) {
  const Job* earlier = attempts.back();
  const bool does_the_same =
      first_step_of(job) == first_step_of(earlier) && job->summary.steps == earlier->summary.steps;
  return earlier->summary.status == Status::ok &&
         (does_the_same ||
          first_step_of(job) <= std::max<std::int64_t>(first_step_of(attempts[0]), 1));
}

/// The newest whose tags fit best. Only a job that resumes may have other tags. Null if none will
/// do.
Attempts* training_before(std::vector<Attempts>& trainings, const Job& job) {
  constexpr std::ptrdiff_t most_looked_at = 256;
  Attempts* best = nullptr;
  TagFit best_fit;
  for (auto each = trainings.rbegin();
       each != trainings.rend() && each - trainings.rbegin() < most_looked_at; ++each) {
    const TagFit fit(job.run.tags, each->jobs.back()->run.tags);
    if (fit.are_same) return &*each;
    if (best != nullptr && !(best_fit < fit)) continue;
    best = &*each;
    best_fit = fit;
  }
  return resumes(&job) ? best : nullptr;
}

/// Another host's clock may be behind by a few minutes.
bool ran_at_once(const Job& earlier, const Job& job) {
  constexpr double most_skew_seconds = 300;
  if (is_one_of(job.run.context.clock, {"manual", ""})) return false;
  if (earlier.end_seconds() - job.start_seconds > most_skew_seconds) return true;
  const bool may_be_skew = job.run.context.host != earlier.run.context.host &&
                           first_step_of(&job) > first_step_of(&earlier);
  return !may_be_skew && job.ran_beside(earlier);
}

std::string why_no_training(const Side& jobs, bool has_others, bool others_resume) {
  if (jobs[0]->nameless) return "its run record is missing, so its name and start are unknown";
  if (std::none_of(jobs.begin(), jobs.end(), resumes)) {
    if (others_resume)
      return "no resumed run goes on from there: that run finished, or its tags differ";
    return "no run starts after step 1, so none was resumed. A trainer that resumes must set "
           "Options::first_step to the step after its checkpoint";
  }
  if (jobs.size() == 1 && has_others)
    return "runs that finish and then start again from the same first_step are repeats, not "
           "attempts";
  for (std::size_t at = 1; at < jobs.size(); ++at) {
    const Job& earlier = *jobs[at - 1];
    const Job& job = *jobs[at];
    if (job.run.unit != earlier.run.unit)
      return fmt::format("one run counts '{}' and the next '{}'", earlier.run.unit, job.run.unit);
    if (!ran_at_once(earlier, job)) continue;
    return fmt::format(
        "the runs in {} and {} ran at the same time, or their hosts' clocks are far apart. Give "
        "each training its own STEPMETER_NAME, or name the logs of one",
        earlier.source, job.source);
  }
  return "";
}

}  // namespace

TagFit::TagFit(const Tags& tags, const Tags& earlier) : are_same(tags == earlier) {
  for (const auto& [name, value] : tags) {
    const auto found = earlier.find(name);
    if (found != earlier.end() && found->second == value) ++shared;
  }
}

std::vector<Attempts> find_trainings(const Side& jobs) {
  std::vector<Attempts> parts;
  for (const Job* job : jobs) {
    Attempts* part = training_before(parts, *job);
    if (part == nullptr || begins_anew(part->jobs, job)) part = &parts.emplace_back();
    part->jobs.push_back(job);
  }
  const bool any_resumes = std::any_of(jobs.begin(), jobs.end(), resumes);
  std::vector<Attempts> trainings;
  for (Attempts& part : parts) {
    part.refusal = why_no_training(part.jobs, parts.size() > 1, any_resumes);
    if (!part.refusal.empty() && !trainings.empty() && trainings.back().refusal == part.refusal) {
      trainings.back().jobs.insert(trainings.back().jobs.end(), part.jobs.begin(), part.jobs.end());
    } else {
      trainings.push_back(std::move(part));
    }
  }
  return trainings;
}

}  // namespace stepmeter::cli
