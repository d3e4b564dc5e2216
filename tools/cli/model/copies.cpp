#include "model/copies.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

namespace stepmeter::cli {
namespace {

template <class Value>
bool agree(const std::optional<Value>& left, const std::optional<Value>& right) {
  return !left || !right || *left == *right;
}

std::int64_t finished_runs(const Job& job) {
  if (job.summary.status != Status::incomplete) return job.meters();
  return std::count_if(job.by_rank.begin(), job.by_rank.end(),
                       [](const RankFigures& rank) { return rank.status != Status::incomplete; });
}

/// A saved summary beats its logs, of which pieces may have been rotated away since. One of 0.1
/// does not, as it lacks what the logs can give.
auto how_much_it_tells(const Job& job) {
  return std::tuple(finished_runs(job), job.meters(), !job.nameless, job.summary.steps,
                    job.recorded(), job.exit_code.has_value(), job.tail_basis != TailBasis::rank_0,
                    job.saved);
}

/// A saved summary has no intervals and no histogram, which the pictures need.
void take_details(Job& kept, Job& copy) {
  if (!kept.trial) kept.trial = std::move(copy.trial);
  if (!kept.pair) kept.pair = std::move(copy.pair);
  if (!kept.saved || copy.saved || copy.run.run != kept.run.run) return;
  kept.source = std::move(copy.source);
  kept.timeline = std::move(copy.timeline);
  kept.memory_curve = std::move(copy.memory_curve);
  if (kept.meters() == copy.meters()) kept.intervals = std::move(copy.intervals);
  if (kept.meters() == copy.meters())
    kept.summary.batch_histogram = std::move(copy.summary.batch_histogram);
}

}  // namespace

void report_copies(std::size_t copies) {
  if (copies > 0) say(fmt::format("a run that was read twice counts once (copies: {})", copies));
}

void KnownRuns::add(const Job& job) {
  for (const RunIdentity& run : job.members) holders_.emplace(&run, &job);
}

const Job* KnownRuns::holder_of(const RunIdentity& run) const {
  // What is unknown sorts first, so a match is the first entry at or after one of these keys.
  for (const RunIdentity& key : {run, RunIdentity{run.run, run.rank, run.started, std::nullopt},
                                 RunIdentity{run.run, run.rank, std::nullopt, std::nullopt}}) {
    const auto found = holders_.lower_bound(&key);
    if (found == holders_.end()) continue;
    const RunIdentity& known = *found->first;
    if (known.run == run.run && known.rank == run.rank && agree(known.started, run.started) &&
        agree(known.checksum, run.checksum)) {
      return found->second;
    }
  }
  return nullptr;
}

std::size_t drop_copies(Jobs& jobs) {
  std::vector<Job*> order;
  for (Job& job : jobs) order.push_back(&job);
  std::stable_sort(order.begin(), order.end(), [](const Job* left, const Job* right) {
    return how_much_it_tells(*left) > how_much_it_tells(*right);
  });
  KnownRuns known;
  std::set<const Job*> copies;
  std::size_t unexpected = 0;
  for (Job* job : order) {
    const Job* holder = nullptr;
    for (auto run = job->members.begin(); run != job->members.end() && holder == nullptr; ++run)
      holder = known.holder_of(*run);
    if (holder == nullptr) {
      known.add(*job);
    } else {
      unexpected += holder->recorded() || job->recorded() ? 0U : 1U;
      take_details(const_cast<Job&>(*holder), *job);
      copies.insert(job);
    }
  }
  jobs.remove_if([&](const Job& job) { return copies.count(&job) != 0; });
  return unexpected;
}

}  // namespace stepmeter::cli
