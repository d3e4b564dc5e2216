#include "model/live_jobs.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace stepmeter::cli {
namespace {

bool starts_earlier(const Job* left, const Job* right) {
  return left->start_seconds < right->start_seconds;
}

}  // namespace

std::vector<Runs> ranks_by_job(const Runs& runs) {
  std::vector<Runs> jobs;
  Runs ranks;
  for (Job* run : runs) (run->run.world_size > 1 ? ranks : jobs.emplace_back()).push_back(run);
  for (const Launch& launch : find_launches(ranks)) {
    for (Job* run : launch.runs)
      (run == launch.runs[0] || !launch.certain ? jobs.emplace_back() : jobs.back()).push_back(run);
  }
  for (Runs& job : jobs) {
    std::sort(job.begin(), job.end(),
              [](const Job* left, const Job* right) { return left->run.rank < right->run.rank; });
  }
  std::stable_sort(jobs.begin(), jobs.end(), [](const Runs& left, const Runs& right) {
    return starts_earlier(left[0], right[0]);
  });
  return jobs;
}

std::vector<Runs> meters_by_job(Runs runs) {
  std::stable_sort(runs.begin(), runs.end(), starts_earlier);
  std::map<const Job*, Runs> later_threads;
  std::set<const Job*> followers;
  for (const Runs& team : find_threads(runs)) {
    followers.insert(team.begin() + 1, team.end());
    later_threads[team[0]].assign(team.begin() + 1, team.end());
  }
  const auto follows = [&](const Job* run) { return followers.count(run) != 0; };
  runs.erase(std::remove_if(runs.begin(), runs.end(), follows), runs.end());
  std::vector<Runs> jobs = ranks_by_job(runs);
  for (Runs& job : jobs) {
    for (const Job* rank : Runs(job))
      job.insert(job.end(), later_threads[rank].begin(), later_threads[rank].end());
  }
  return jobs;
}

}  // namespace stepmeter::cli
