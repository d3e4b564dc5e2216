#include "model/groups.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace stepmeter::cli {
namespace {

/// What makes jobs unlike, as it is said in a label. The last is the batch size.
using Traits = std::array<std::string, 5>;

Traits traits_of(const Job& job) {
  const std::string side = tag_of(job, pair_tag);
  return {tag_of(job, sweep_tag), side.empty() ? "" : "ab=" + side, job.run.unit,
          counted(static_cast<std::size_t>(job.run.world_size), "rank"), ""};
}

/// A run that left no record is taken to be like the one before it.
std::map<Traits, JobList> by_traits(const JobList& jobs) {
  std::map<Traits, JobList> alike;
  const auto is_known = [](const Job* job) { return !job->nameless || job->measured(); };
  const auto first_known = std::find_if(jobs.begin(), jobs.end(), is_known);
  const Job* known = first_known != jobs.end() ? *first_known : nullptr;
  for (const Job* job : jobs) {
    if (known == nullptr || is_known(job)) known = job;
    alike[traits_of(*known)].push_back(job);
  }
  return alike;
}

/// For each batch size, the median of those that are like it.
std::map<double, double> usual_batch_sizes(const JobList& jobs) {
  std::vector<double> sizes;
  for (const Job* job : jobs) {
    if (job->batch_size > 0.0 && is_finite(*job->batch_size)) sizes.push_back(*job->batch_size);
  }
  std::sort(sizes.begin(), sizes.end());
  std::map<double, double> usual;
  for (auto first = sizes.begin(); first != sizes.end();) {
    const auto end = std::upper_bound(first, sizes.end(), *first * clearly_different);
    const double median = first[(end - first) / 2];
    while (first != end) usual[*first++] = median;
  }
  return usual;
}

}  // namespace

std::string tag_of(const Job& job, const std::string& tag) {
  const auto found = job.run.tags.find(tag);
  return found == job.run.tags.end() ? "" : found->second;
}

bool lacks_sums(const JobList& side) {
  return std::any_of(side.begin(), side.end(), [](const Job* job) { return !job->has_sums; });
}

ByName<JobList> by_name(const Jobs& jobs, const Strings& names) {
  ByName<JobList> sides;
  for (const Job& job : jobs) {
    if (names.empty() || lists(names, job.run.name)) sides[job.run.name].push_back(&job);
  }
  return sides;
}

std::vector<Group> like_groups(const std::string& name, const JobList& jobs) {
  std::map<std::pair<Traits, double>, JobList> kinds;
  for (const auto& [traits, some] : by_traits(jobs)) {
    const std::map<double, double> usual = usual_batch_sizes(some);
    const auto has_size = [&](const Job* job) {
      return job->batch_size && usual.count(*job->batch_size) != 0;
    };
    const auto first = std::find_if(some.begin(), some.end(), has_size);
    double size = first == some.end() ? 0 : usual.at(*(*first)->batch_size);
    for (const Job* job : some) {
      if (has_size(job)) size = usual.at(*job->batch_size);
      kinds[{traits, size}].push_back(job);
    }
  }
  std::vector<Traits> said;
  std::array<std::set<std::string>, std::tuple_size_v<Traits>> values;
  for (const auto& [kind, some] : kinds) {
    said.push_back(kind.first);
    if (kind.second > 0) said.back().back() = fmt::format("batch {:.0f}", kind.second);
    for (std::size_t at = 0; at < values.size(); ++at) values[at].insert(said.back()[at]);
  }
  std::vector<Group> groups;
  for (auto& kind : kinds) {
    Strings parts;
    for (std::size_t at = 0; at < values.size(); ++at) {
      const std::string& trait = said[groups.size()][at];
      if (values[at].size() > 1 && !trait.empty()) parts.push_back(trait);
    }
    groups.push_back({parts.empty() ? name : fmt::format("{} ({})", name, joined(parts)),
                      std::move(kind.second)});
  }
  return groups;
}

bool joins_night(double end_seconds, const Job& later) {
  return later.start_seconds <= end_seconds + long_silence_seconds;
}

std::vector<JobList> nights_of(const JobList& jobs) {
  std::vector<JobList> nights;
  double end = 0;
  for (const Job* job : jobs) {
    if (nights.empty() || !joins_night(end, *job)) nights.emplace_back();
    nights.back().push_back(job);
    end = std::max(end, job->end_seconds());
  }
  return nights;
}

JobList latest_runs(const JobList& jobs, const std::string& tag) {
  JobList latest = std::move(nights_of(jobs).back());
  const std::string newest = tag_of(*jobs.back(), tag);
  const auto is_other = [&](const Job* job) { return tag_of(*job, tag) != newest; };
  latest.erase(std::remove_if(latest.begin(), latest.end(), is_other), latest.end());
  return latest;
}

}  // namespace stepmeter::cli
