#include "model/launches.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>

namespace stepmeter::cli {
namespace {

/// By this much the starts of one launch's ranks may differ, however close the others are.
constexpr double start_jitter_seconds = 0.5;

using Parts = std::vector<Runs>;
using Label = std::function<std::string(const LoggedRun&)>;

template <class Key>
Parts split_by(const Runs& runs, const Key& key_of) {
  std::map<decltype(key_of(*runs[0])), Runs> by_key;
  for (LoggedRun* run : runs) by_key[key_of(*run)].push_back(run);
  Parts parts;
  for (auto& entry : by_key) parts.push_back(std::move(entry.second));
  return parts;
}

std::string job_id_of(const LoggedRun& run) {
  const std::string id = run.run.job.value_or("");
  return id == "none" || starts_with(id, "none.") ? "" : id;
}

/// torchrun adds to the id how often the host has restarted, which can differ within one launch.
/// srun and jsrun add the number of the step, which cannot.
std::string job_id_without_restarts(const LoggedRun& run) {
  std::string id = job_id_of(run);
  const std::size_t dot = id.rfind('.');
  if (dot == std::string::npos || !parse_integer(id.substr(dot + 1))) return id;
  return is_one_of(run.run.context.launcher.value_or(""), {"srun", "jsrun"}) ? id
                                                                             : id.substr(0, dot);
}

/// Where the launcher is not logged, an id such as `77.1` is Slurm's, unless runs with another
/// such id ran at the same time.
bool may_be_slurm_step(const LoggedRun& run) {
  return run.run.context.launcher != "torchrun" && parse_integer(job_id_without_restarts(run));
}

/// A run that began long after all earlier ones had ended is of another launch, unless its job id
/// says otherwise.
Parts split_by_silence(const Runs& runs) {
  Parts parts;
  std::map<std::string, std::size_t> part_of_id;
  double last_end = 0;
  for (LoggedRun* run : runs) {
    const std::string id = job_id_of(*run);
    if (const auto known = part_of_id.find(id); known != part_of_id.end()) {
      parts[known->second].push_back(run);
    } else {
      const bool joins =
          !parts.empty() &&
          (may_be_slurm_step(*run) ? run->ran_beside(*parts.back().back())
                                   : run->start_seconds <= last_end + long_silence_seconds);
      (joins ? parts.back() : parts.emplace_back()).push_back(run);
      if (!id.empty()) part_of_id[id] = parts.size() - 1;
    }
    last_end = std::max(last_end, run->end_seconds());
  }
  return parts;
}

std::map<std::int64_t, std::size_t> runs_by_rank(const Runs& runs) {
  std::map<std::int64_t, std::size_t> counts;
  for (const LoggedRun* run : runs) ++counts[run->run.rank];
  return counts;
}

/// How many launches with each of `ranks` ranks the runs could make.
std::size_t whole_launches(const Runs& runs, std::size_t ranks) {
  const auto counts = runs_by_rank(runs);
  std::size_t least = counts.size() < ranks ? 0 : runs.size();
  for (const auto& entry : counts) least = std::min(least, entry.second);
  return least;
}

/// A label tells launches apart if its parts hold as many whole launches as all the runs do. One
/// that belongs to a rank, such as its GPU, cuts launches in two. Empty if no label will do.
Parts split_by_any(const Runs& runs, const std::vector<Label>& labels) {
  const std::size_t ranks = runs_by_rank(runs).size();
  const std::size_t possible = whole_launches(runs, ranks);
  for (const Label& label : labels) {
    Parts parts = split_by(runs, label);
    std::size_t kept = 0;
    for (const Runs& part : parts) kept += whole_launches(part, ranks);
    if (parts.size() > 1 && kept == possible) return parts;
  }
  return {};
}

/// Each tag, and the folder at each depth.
std::vector<Label> tags_and_folders(const Runs& runs) {
  constexpr std::size_t most_tags = 64;
  std::set<std::string> tags;
  std::size_t depth = 0;
  for (const LoggedRun* run : runs) {
    for (const auto& tag : run->run.tags) {
      if (tags.size() < most_tags) tags.insert(tag.first);
    }
    depth = std::max(depth, split(run->source, '/').size() - 1);
  }
  std::vector<Label> labels;
  labels.reserve(tags.size() + depth);
  for (const std::string& tag : tags) {
    labels.emplace_back([tag](const LoggedRun& run) {
      const auto found = run.run.tags.find(tag);
      return found != run.run.tags.end() ? found->second : "";
    });
  }
  for (std::size_t level = 0; level < depth; ++level) {
    labels.emplace_back([level](const LoggedRun& run) {
      const auto names = split(run.source, '/');
      return std::string(level + 1 < names.size() ? names[level] : "");
    });
  }
  return labels;
}

/// Cuts wherever every rank has started equally often, and the next start is clearly later. Empty
/// if there is no such place.
Parts split_between_starts(const Runs& runs) {
  const std::size_t ranks = runs_by_rank(runs).size();
  Parts parts(1);
  std::map<std::int64_t, std::size_t> starts;
  std::size_t most_starts = 0;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    if (at > 0 && at == most_starts * ranks) {
      const double latest = runs[at - 1]->start_seconds;
      const double spread = latest - runs[at - ranks]->start_seconds;
      if (runs[at]->start_seconds - latest > 2 * spread + start_jitter_seconds)
        parts.emplace_back();
    }
    parts.back().push_back(runs[at]);
    most_starts = std::max(most_starts, ++starts[runs[at]->run.rank]);
  }
  return parts.size() > 1 ? parts : Parts{};
}

/// Whether a rank ran twice at once, so that the order of starts is no guide.
bool launches_overlap(const Runs& runs) {
  std::map<std::int64_t, const LoggedRun*> latest;
  for (const LoggedRun* run : runs) {
    const LoggedRun* earlier = std::exchange(latest[run->run.rank], run);
    if (earlier != nullptr && run->ran_beside(*earlier)) return true;
  }
  return false;
}

/// When every rank ran equally often, its nth run belongs to the nth launch, whatever the hosts'
/// clocks say. Otherwise the result is empty.
Parts split_by_count(const Runs& runs) {
  Parts launches;
  std::map<std::int64_t, std::size_t> times_seen;
  for (LoggedRun* run : runs) {
    const std::size_t nth = times_seen[run->run.rank]++;
    launches.resize(std::max(launches.size(), nth + 1));
    launches[nth].push_back(run);
  }
  if (launches.back().size() != launches.front().size()) launches.clear();
  return launches;
}

/// A rank that comes again begins a new launch, unless a clearly longer gap between starts shows
/// that other ranks began it earlier.
Parts split_by_gap(const Runs& runs) {
  Parts launches;
  std::map<std::int64_t, std::size_t> last_seen;
  std::size_t begin = 0;
  const auto end_launch = [&](std::size_t end) {
    launches.emplace_back(runs.data() + begin, runs.data() + end);
    begin = end;
  };
  const auto gap = [&](std::size_t at) {
    return runs[at]->start_seconds - runs[at - 1]->start_seconds;
  };
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const auto [seen, is_new] = last_seen.try_emplace(runs[at]->run.rank, at);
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

/// For runs in which a rank comes twice: by the strongest evidence that there is. Empty if none.
Parts tell_apart(const Runs& runs) {
  Parts parts = split_by_any(runs, {[](const LoggedRun& run) { return run.run.job.value_or(""); }});
  if (parts.empty()) parts = split_between_starts(runs);
  if (parts.empty()) parts = split_by_any(runs, tags_and_folders(runs));
  if (!parts.empty()) return parts;
  if (launches_overlap(runs)) {
    const auto only_host = [](const LoggedRun& run) {
      return run.run.context.local_ranks == run.run.world_size ? run.run.context.host : "";
    };
    return split_by_any(runs, {only_host, [](const LoggedRun& run) { return run.source; }});
  }
  parts = split_by_count(runs);
  return parts.empty() ? split_by_gap(runs) : parts;
}

/// The meters of one name and rank that ran at the same time in one process, by the first of them.
std::map<const LoggedRun*, Runs> threads_by_first(const Runs& runs) {
  const auto process_of = [](const LoggedRun& meter) {
    const Run& run = meter.run;
    return std::tuple(run.context.pid, run.rank, run.world_size, run.context.pid_namespace,
                      std::string_view(run.context.host), std::string_view(run.name),
                      std::string_view(run.unit));
  };
  std::map<const LoggedRun*, Runs> threads;
  for (const Runs& meters : split_by(runs, process_of)) {
    const LoggedRun* first = nullptr;
    const LoggedRun* last_to_end = nullptr;
    for (LoggedRun* meter : meters) {
      if (first == nullptr || meter->run.context.pid == 0 || !meter->ran_beside(*last_to_end))
        first = last_to_end = meter;
      threads[first].push_back(meter);
      if (meter->end_seconds() > last_to_end->end_seconds()) last_to_end = meter;
    }
  }
  return threads;
}

bool has_each_rank_once(const Runs& runs) { return runs_by_rank(runs).size() == runs.size(); }

/// A part may lack ranks. It has a rank twice if nothing tells its launches apart.
Parts find_launches(const Runs& runs) {
  Parts open;
  const auto kind_of = [](const LoggedRun& run) {
    return std::tuple(run.run.name, run.run.world_size, job_id_without_restarts(run));
  };
  for (const Runs& alike : split_by(runs, kind_of)) {
    for (Runs& part : split_by_silence(alike)) open.push_back(std::move(part));
  }
  Parts launches;
  while (!open.empty()) {
    Runs part = std::move(open.back());
    open.pop_back();
    const Parts smaller = has_each_rank_once(part) ? Parts{} : tell_apart(part);
    if (smaller.empty()) launches.push_back(std::move(part));
    open.insert(open.end(), smaller.begin(), smaller.end());
  }
  return launches;
}

}  // namespace

Runs JobRuns::meters() const {
  Runs all;
  for (const Runs& rank : ranks) all.push_back(rank[0]);
  for (const Runs& rank : ranks) all.insert(all.end(), rank.begin() + 1, rank.end());
  return all;
}

std::vector<JobRuns> find_jobs(Runs runs) {
  const auto starts_earlier = [](const LoggedRun* left, const LoggedRun* right) {
    return left->start_seconds < right->start_seconds;
  };
  std::stable_sort(runs.begin(), runs.end(), starts_earlier);
  std::map<const LoggedRun*, Runs> threads = threads_by_first(runs);
  std::vector<JobRuns> jobs;
  Runs ranks;
  for (LoggedRun* run : runs) {
    if (threads.count(run) == 0) continue;
    run->run.world_size > 1 ? ranks.push_back(run) : jobs.push_back({{threads[run]}});
  }
  for (Runs& launch : find_launches(ranks)) {
    const bool is_certain = has_each_rank_once(launch);
    std::stable_sort(launch.begin(), launch.end(),
                     [](const LoggedRun* left, const LoggedRun* right) {
                       return left->run.rank < right->run.rank;
                     });
    for (const LoggedRun* rank : launch) {
      if (rank == launch[0] || !is_certain) jobs.push_back({{}, !is_certain});
      jobs.back().ranks.push_back(threads[rank]);
    }
  }
  std::stable_sort(jobs.begin(), jobs.end(), [&](const JobRuns& left, const JobRuns& right) {
    return starts_earlier(left.ranks[0][0], right.ranks[0][0]);
  });
  return jobs;
}

}  // namespace stepmeter::cli
