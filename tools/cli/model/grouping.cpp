#include <algorithm>
#include <ctime>
#include <iomanip>
#include <map>
#include <set>
#include <sstream>
#include <tuple>

#include "model/findings.hpp"
#include "model/ranks.hpp"

namespace stepmeter::cli {
namespace {

/// Seconds since 1970; 0 if the time is unknown.
double start_of(const Job& job) {
  std::tm parts{};
  double seconds = 0;
  std::istringstream text(job.run.started);
  if (!(text >> std::get_time(&parts, "%Y-%m-%dT%H:%M:") >> seconds)) return 0;
  return static_cast<double>(::timegm(&parts)) + seconds;
}

struct Started {
  double time;
  Job* job;
};

using Launch = std::vector<Started>;

void sort_by_start(Launch& runs) {
  std::stable_sort(runs.begin(), runs.end(), [](const Started& left, const Started& right) {
    return left.time < right.time;
  });
}

/// A run that began long after all earlier ones had ended is of another launch, unless a job id
/// says otherwise.
std::vector<Launch> split_by_silence(const Launch& runs) {
  constexpr double long_seconds =
      3600;  // More than hosts' clocks differ, or a rank takes to start.
  std::vector<Launch> parts;
  double last_end = 0;
  for (const Started& run : runs) {
    if (parts.empty() ||
        (run.time > last_end + long_seconds && run.job->run.job.value_or("").empty()))
      parts.emplace_back();
    parts.back().push_back(run);
    last_end = std::max(last_end, run.time + to_seconds(run.job->summary.wall_ns));
  }
  return parts;
}

/// When every rank ran equally often, its nth run belongs to the nth launch, whatever the hosts'
/// clocks say. Otherwise the result is empty.
std::vector<Launch> split_by_count(const Launch& runs) {
  std::vector<Launch> launches;
  std::map<std::int64_t, std::size_t> times_seen;
  for (const Started& run : runs) {
    const std::size_t nth = times_seen[run.job->run.rank]++;
    launches.resize(std::max(launches.size(), nth + 1));
    launches[nth].push_back(run);
  }
  if (launches.back().size() != launches.front().size()) launches.clear();
  return launches;
}

/// A rank that comes again begins a new launch, unless a clearly longer gap between starts shows
/// that other ranks began it earlier.
std::vector<Launch> split_by_gap(const Launch& runs) {
  constexpr double start_jitter_seconds = 0.5;
  std::vector<Launch> launches;
  std::map<std::int64_t, std::size_t> last_seen;
  std::size_t begin = 0;
  const auto end_launch = [&](std::size_t end) {
    launches.emplace_back(runs.data() + begin, runs.data() + end);
    begin = end;
  };
  const auto gap = [&](std::size_t at) { return runs[at].time - runs[at - 1].time; };
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const auto [seen, is_new] = last_seen.try_emplace(runs[at].job->run.rank, at);
    if (!is_new && seen->second >= begin) {
      std::size_t cut = at;
      for (std::size_t other = at - 1; other > seen->second; --other) {
        if (gap(other) > std::max(gap(cut), 2 * gap(at) + start_jitter_seconds)) cut = other;
      }
      end_launch(cut);
    }
    seen->second = at;
  }
  end_launch(runs.size());
  return launches;
}

Job merge_launch(Launch launch) {
  std::sort(launch.begin(), launch.end(), [](const Started& left, const Started& right) {
    return left.job->run.rank < right.job->run.rank;
  });
  Jobs ranks;
  ranks.reserve(launch.size());
  for (const Started& run : launch) ranks.push_back(std::move(*run.job));
  return merge_ranks(std::move(ranks));
}

}  // namespace

Jobs form_jobs(Inputs inputs) {
  Jobs jobs = std::move(inputs.whole);
  for (Job& job : jobs) {
    if (!job.timeline.points().empty()) add_findings(job);  // A saved summary has its own.
  }
  std::map<std::tuple<std::string, std::optional<std::string>, std::int64_t>, Launch> groups;
  for (Job& rank : inputs.ranks) {
    add_findings(rank);
    if (rank.run.world_size == 1) {
      jobs.push_back(std::move(rank));
    } else {
      groups[{rank.run.name, rank.run.job, rank.run.world_size}].push_back({start_of(rank), &rank});
    }
  }
  for (auto& group : groups) {
    sort_by_start(group.second);
    for (const Launch& runs : split_by_silence(group.second)) {
      std::vector<Launch> launches = split_by_count(runs);
      if (launches.empty()) launches = split_by_gap(runs);
      for (Launch& launch : launches) jobs.push_back(merge_launch(std::move(launch)));
    }
  }

  Launch order;
  for (Job& job : jobs) order.push_back({start_of(job), &job});
  sort_by_start(order);
  Jobs sorted;
  for (const Started& each : order) sorted.push_back(std::move(*each.job));
  for (Job& job : sorted) silence_findings(job);
  return sorted;
}

}  // namespace stepmeter::cli
