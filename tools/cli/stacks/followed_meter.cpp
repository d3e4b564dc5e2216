#include "stacks/followed_meter.hpp"

#include <algorithm>
#include <utility>

#include "stepmeter/api/manual_clock.hpp"

namespace stepmeter::cli {
namespace {

bool is_pause(const detail::ScopeMark& mark) {
  const auto kind = static_cast<ScopeKind>(mark.code % detail::ScopeMark::resumes);
  return kind == ScopeKind::pause || kind == ScopeKind::first_pause;
}

}  // namespace

FollowedMeter::FollowedMeter(PageReader page, std::vector<detail::Window> windows, Profile& profile)
    : page_(std::move(page)),
      windows_(std::move(windows)),
      profile_(&profile),
      found_ns_(detail::steady_ns()),
      step_ns_(0) {}

bool FollowedMeter::is_wanted() const {
  const RunOptions& options = page_.run().options;
  if (windows_.empty()) return step_ - options.first_step >= options.warmup_steps;
  return std::any_of(windows_.begin(), windows_.end(), [&](const detail::Window& window) {
    return window.begin <= step_ && step_ < window.end;
  });
}

void FollowedMeter::skip_steps() {
  marks_read_ = page_.mark_count();
  marks_.clear();
  last_mark_.reset();
  step_ns_.reset();
}

void FollowedMeter::read_marks() {
  const std::uint64_t count = page_.mark_count();
  if (count <= marks_read_) return;
  const std::vector<detail::ScopeMark> marks = page_.marks_between(marks_read_, count);
  // Marks that are lost within one step cost only the phase of some samples.
  const detail::ScopeMark* latest = !marks_.empty() ? &marks_.back()
                                    : last_mark_    ? &*last_mark_
                                                    : nullptr;
  const bool is_same_step =
      latest != nullptr && !marks.empty() && page_.step_at(*latest) == page_.step_at(marks[0]);
  if (marks.size() < count - marks_read_ && !is_same_step) skip_steps();
  has_many_marks_ = count - marks_read_ > 500;
  marks_read_ = count;
  marks_.insert(marks_.end(), marks.begin(), marks.end());
}

void FollowedMeter::catch_up(std::int64_t until_ns) {
  read_marks();
  std::sort(
      observations_.begin(), observations_.end(),
      [](const Observation& left, const Observation& right) { return left.at_ns > right.at_ns; });
  for (; !observations_.empty() && observations_.back().at_ns < until_ns;
       observations_.pop_back()) {
    pass_marks(observations_.back().at_ns);
    file(observations_.back());
  }
  pass_marks(until_ns);
}

void FollowedMeter::pass_marks(std::int64_t until_ns) {
  for (; !marks_.empty() && marks_.front().ns <= until_ns; marks_.pop_front()) pass(marks_.front());
}

void FollowedMeter::pass(const detail::ScopeMark& mark) {
  if (step_ns_ && last_mark_ && !is_pause(*last_mark_))
    add_to(*step_ns_,
           std::max<std::int64_t>(mark.ns, 0) - std::max<std::int64_t>(last_mark_->ns, 0));
  if (const std::int64_t step = page_.step_at(mark); step > step_) {
    if (step_ns_ > 0 && mark.ns > found_ns_ && is_wanted())
      profile_->add_step(step_, *step_ns_, std::move(open_step_));
    open_step_ = {};
    step_ = step;
    if (last_mark_) step_ns_ = 0;
  }
  const bool begins = (mark.code & detail::ScopeMark::resumes) == 0;
  if (begins && is_pause(mark) && page_.scope_at(mark).is_outside()) {
    open_step_ = {};
    step_ns_ = 0;
  }
  last_mark_ = mark;
}

void FollowedMeter::file(const Observation& observation) {
  if (!last_mark_ || !is_wanted()) return;
  const bool in_pause = is_pause(*last_mark_);
  if (!in_pause) {
    open_step_.cpu_wait_seconds += observation.cpu_wait_seconds;
    open_step_.others_cpu_seconds += observation.others_cpu_seconds;
  }
  if (observation.stack == nullptr || (in_pause && observation.in_other_thread)) return;
  SamplePlace place{observation.stack, "", TimeKind::other_thread, observation.is_asleep};
  if (!observation.in_other_thread) {
    const Scope scope = page_.scope_at(*last_mark_);
    const bool has_own_name = scope.kind == ScopeKind::phase || scope.kind == ScopeKind::transfer;
    place.phase = has_own_name ? scope.name : scope.text();
    place.kind = in_pause ? TimeKind::pause : TimeKind::step;
  }
  // A pause counts whether or not a step follows it.
  StackSamples& samples = in_pause ? profile_->samples : open_step_;
  samples.times[place].add({observation.seconds, observation.seconds * observation.seconds});
  samples.count += place.kind == TimeKind::step ? 1 : 0;
}

}  // namespace stepmeter::cli
