#include "model/resuming.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace stepmeter::cli {
namespace {

std::set<std::string> names_that_differ(const Tags& left, const Tags& right) {
  Tags differing;
  std::set_symmetric_difference(left.begin(), left.end(), right.begin(), right.end(),
                                std::inserter(differing, differing.end()));
  std::set<std::string> names;
  for (const auto& tag : differing) names.insert(tag.first);
  return names;
}

/// With the same tags and a later checkpoint, the attempt before it may only have ended cleanly.
bool repeats_or_branches(const Run& run, const TrainingTags& tags, const LastAttempt& last) {
  const std::int64_t first_step = run.options.first_step;
  return last.has_finished && (last.did_the_same || first_step <= last.training_first_step ||
                               (first_step <= last.last_step && run.tags != tags.last()));
}

}  // namespace

void TrainingTags::add_attempt(const Tags& tags) {
  if (has_attempt_) changing_.merge(names_that_differ(last_, tags));
  last_ = tags;
  has_attempt_ = true;
}

void TrainingTags::add_attempts(const TrainingTags& later) {
  add_attempt(later.last_);
  changing_.insert(later.changing_.begin(), later.changing_.end());
}

std::pair<bool, std::size_t> TrainingTags::fit(const Tags& tags) const {
  std::size_t shared = 0;
  for (const auto& [name, value] : tags) {
    const auto found = last_.find(name);
    if (found != last_.end() && found->second == value && changing_.count(name) == 0) ++shared;
  }
  return {tags == last_, tags == last_ ? tags.size() : shared};
}

bool TrainingTags::agree_with(const Tags& tags) const {
  const std::set<std::string> names = names_that_differ(last_, tags);
  return std::includes(changing_.begin(), changing_.end(), names.begin(), names.end());
}

std::optional<Continued> find_continued(
    const Run& run, const std::vector<const TrainingTags*>& trainings,
    const std::function<LastAttempt(std::size_t)>& last_attempt_of) {
  std::pair<bool, std::size_t> best_fit;
  for (const TrainingTags* each : trainings) best_fit = std::max(best_fit, each->fit(run.tags));
  std::optional<Continued> best;
  std::tuple<bool, bool, bool> best_claim;
  int looks_left = 16;  // A look may read a whole file.
  for (std::size_t at = trainings.size(); at-- > 0 && looks_left > 0;) {
    const TrainingTags& training = *trainings[at];
    if (training.fit(run.tags) < best_fit) continue;
    --looks_left;
    const LastAttempt last = last_attempt_of(at);
    const bool reached = run.options.first_step - 1 - run.options.log_every <= last.last_step;
    const std::tuple claim(last.overlap_seconds <= 0, !repeats_or_branches(run, training, last),
                           reached);
    if (!best || claim > best_claim) {
      best = {at, last};
      best_claim = claim;
    } else if (claim == best_claim && !last.has_finished &&
               !trainings[best->training]->agree_with(training.last())) {
      best->is_in_doubt = true;
    }
  }
  if (best && repeats_or_branches(run, *trainings[best->training], best->last)) best.reset();
  if (!best) return best;
  const bool shares_no_tag = best_fit == std::pair(false, std::size_t{0});
  const bool may_be_branch =
      run.options.first_step <= (shares_no_tag ? best->last.last_step : best->last.finished_step);
  best->is_sure = !may_be_branch && best->last.overlap_seconds <= clock_slack_seconds;
  return best;
}

bool ran_at_once(const Job& earlier, const Job& job) {
  constexpr double most_skew_seconds = 300;
  if (!has_real_clock(job.run)) return false;
  if (earlier.end_seconds() - job.start_seconds > most_skew_seconds) return true;
  const bool may_be_skew = job.run.context.host != earlier.run.context.host &&
                           job.run.options.first_step > earlier.run.options.first_step;
  return !may_be_skew && job.ran_beside(earlier);
}

bool starts_over(const JobList& earlier, const TrainingTags& earlier_tags, const JobList& later,
                 const TrainingTags& later_tags) {
  const Job* first = later.front();
  const auto next = std::upper_bound(earlier.begin(), earlier.end(), first, began_earlier);
  const Job* before = *std::prev(next);
  const bool goes_on = next != earlier.end();
  if (before->summary.status == Status::ok ||
      first->start_seconds - before->end_seconds() > long_silence_seconds)
    return false;
  if (before->run.tags == first->run.tags) {
    // If both were resumed, nothing tells whose attempt is whose. Joined, they are refused.
    const bool are_mixed = later.size() > 1 && ran_at_once(*before, *first);
    return are_mixed || !goes_on || later.back()->summary.status != Status::ok;
  }
  return !goes_on && !ran_at_once(*before, *first) &&
         (earlier_tags.agree_with(first->run.tags) || later_tags.agree_with(before->run.tags));
}

}  // namespace stepmeter::cli
