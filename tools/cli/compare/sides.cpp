#include "compare/sides.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/copies.hpp"
#include "model/groups.hpp"
#include "model/machines.hpp"

namespace stepmeter::cli {
namespace {

/// Other programs' text logs have no name, and take the only one that the other side has.
ByName<JobList> by_shared_name(const Jobs& jobs, const Jobs& other_side) {
  std::set<std::string_view> others;
  for (const Job& job : other_side) others.insert(job.run.name);
  ByName<JobList> sides;
  for (const Job& job : jobs) {
    const bool borrows = !job.has_own_name && others.size() == 1;
    sides[borrows ? std::string(*others.begin()) : job.run.name].push_back(&job);
  }
  return sides;
}

/// Two sweeps are compared setting by setting.
ByName<ComparedJobs> by_setting(const std::string& name, ComparedJobs sides) {
  ByName<ComparedJobs> settings;
  std::size_t most_on_a_side = 0;
  for (JobList ComparedJobs::*which : {&ComparedJobs::base, &ComparedJobs::next}) {
    std::set<std::string> seen;
    for (const Job* job : sides.*which) {
      const std::string setting = tag_of(*job, sweep_tag);
      if (setting.empty()) return {{name, std::move(sides)}};
      seen.insert(setting);
      (settings[fmt::format("{} ({})", name, setting)].*which).push_back(job);
    }
    most_on_a_side = std::max(most_on_a_side, seen.size());
  }
  return most_on_a_side > 1 ? settings : ByName<ComparedJobs>{{name, std::move(sides)}};
}

/// The runs of each CPU and GPU model in NEW are held against those of that model in BASE, or
/// against all if there are none.
ByName<ComparedJobs> by_machine(const std::string& label, const ComparedJobs& sides) {
  const std::vector<JobList> machines = like_machines(sides.next);
  if (machines.empty()) return {{label, sides}};
  ByName<ComparedJobs> parts;
  for (const JobList& next : machines) {
    const MachineModel model(*next[0]);
    ComparedJobs& part =
        parts[machines.size() > 1 ? fmt::format("{} ({})", label, model.text()) : label];
    part = sides;
    part.next = next;
    const auto is_other = [&](const Job* job) { return !model.may_be(MachineModel(*job)); };
    const auto others =
        static_cast<std::size_t>(std::count_if(part.base.begin(), part.base.end(), is_other));
    if (others == 0 || others == part.base.size()) continue;
    part.base.erase(std::remove_if(part.base.begin(), part.base.end(), is_other), part.base.end());
    part.notes.push_back("Left out of BASE, as from another CPU or GPU model: " +
                         counted(others, "run"));
  }
  return parts;
}

enum class Overlap { none, part, whole };

Overlap overlap_of(const Job& job, const KnownRuns& base) {
  std::size_t shared = 0;
  for (const RunIdentity& run : job.members) {
    const Job* holder = base.holder_of(run);
    // 0.1 saved a job under the id of its lowest rank alone.
    if (holder != nullptr && holder->meters() > static_cast<std::int64_t>(holder->members.size()))
      return Overlap::whole;
    shared += holder != nullptr ? 1 : 0;
  }
  return shared == 0 ? Overlap::none : shared < job.members.size() ? Overlap::part : Overlap::whole;
}

/// The base's own runs among the new ones would water a change down, or stand in for runs that
/// never took place.
void drop_shared_runs(ComparedJobs& sides, const KnownRuns& base) {
  JobList fresh;
  JobList shared;
  for (const Job* job : sides.next) {
    const Overlap overlap = overlap_of(*job, base);
    (overlap == Overlap::whole ? shared : fresh).push_back(job);
    if (overlap == Overlap::part && sides.doubts.empty()) {
      sides.doubts.push_back(fmt::format(
          "only some ranks of a NEW run in {} are new; the logs of the others are in BASE too",
          job->source));
    }
  }
  if (shared.empty()) return;
  if (fresh.empty()) {
    sides.doubts.emplace_back(
        "NEW holds no run that BASE does not have too. Check that the new runs were logged there, "
        "and keep them out of BASE");
    return;
  }
  sides.notes.push_back("Left out of NEW, as also in BASE: " + counted(shared.size(), "run"));
  sides.older_than_base = fresh.back()->start_seconds < shared.front()->start_seconds;
  sides.next = std::move(fresh);
}

/// A log that is empty or has lost its start has no name to be counted under. With `--last`, it
/// is of no concern if it is older than every run that is kept.
void drop_old_nameless(ByName<ComparedJobs>& all, JobList ComparedJobs::*which) {
  double oldest_kept = INFINITY;
  for (const auto& entry : all) {
    for (const Job* job : entry.second.*which) {
      if (!job->nameless) oldest_kept = std::min(oldest_kept, job->start_seconds);
    }
  }
  const auto is_old = [&](const Job* job) {
    return job->nameless && job->start_seconds < oldest_kept && is_finite(oldest_kept);
  };
  for (auto& entry : all) {
    JobList& side = entry.second.*which;
    if (std::all_of(side.begin(), side.end(), is_old)) side.clear();
  }
}

}  // namespace

void keep_newest(JobList& side, const Gate& gate) {
  if (gate.last > 0 && side.size() > gate.last)
    side.erase(side.begin(), side.end() - static_cast<std::ptrdiff_t>(gate.last));
}

ByName<ComparedJobs> choose_sides(const Jobs& base, const Jobs& next, const Gate& gate) {
  KnownRuns in_base;
  for (const Job& job : base) in_base.add(job);
  ByName<ComparedJobs> named;
  for (auto& [name, side] : by_shared_name(base, next)) named[name].base = std::move(side);
  for (auto& [name, side] : by_shared_name(next, base)) named[name].next = std::move(side);
  ByName<ComparedJobs> all;
  ByName<std::string> names;  // Of the runs of each comparison.
  for (auto& [name, whole] : named) {
    for (auto& [label, sides] : by_setting(name, std::move(whole))) {
      all[label] = std::move(sides);
      names[label] = name;
    }
  }
  for (auto& [name, sides] : all) {
    if (gate.same_path) {
      sides.notes.emplace_back("Every NEW run is also in BASE");
    } else {
      drop_shared_runs(sides, in_base);
    }
    // What is left of a run that BASE has whole is no name of its own.
    if (name == unknown_name && sides.base.empty() && !sides.doubts.empty()) sides.next.clear();
    keep_newest(sides.base, gate);
    keep_newest(sides.next, gate);
  }
  if (gate.last > 0) {
    drop_old_nameless(all, &ComparedJobs::base);
    drop_old_nameless(all, &ComparedJobs::next);
  }
  ByName<ComparedJobs> chosen;
  for (const std::string& name : gate.names) chosen[name];
  for (auto& [label, sides] : all) {
    const bool wanted =
        gate.names.empty() || lists(gate.names, names[label]) || lists(gate.names, label);
    if (!wanted || (sides.base.empty() && sides.next.empty())) continue;
    if (label != names[label]) chosen.erase(names[label]);
    chosen.erase(label);
    chosen.merge(by_machine(label, sides));
  }
  return chosen;
}

}  // namespace stepmeter::cli
