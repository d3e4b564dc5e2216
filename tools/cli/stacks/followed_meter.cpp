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

FollowedMeter::FollowedMeter(PageReader page, std::vector<detail::Window> windows,
                             double period_seconds, Profile& profile)
    : page_(std::move(page)),
      windows_(std::move(windows)),
      longest_gap_seconds_(period_seconds + 1),
      profile_(&profile) {}

bool FollowedMeter::is_wanted(std::int64_t step) const {
  const RunOptions& options = page_.run().options;
  if (windows_.empty()) return step - options.first_step >= options.warmup_steps;
  return std::any_of(windows_.begin(), windows_.end(), [&](const detail::Window& window) {
    return window.begin <= step && step < window.end;
  });
}

void FollowedMeter::note_moment() {
  moment_ = page_.mark_count();
  const std::int64_t now_ns = detail::steady_ns();
  if (to_seconds(now_ns - std::exchange(moment_ns_, now_ns)) <= longest_gap_seconds_) return;
  marks_read_ = std::max<std::uint64_t>(moment_, 1) - 1;
  last_mark_.reset();
  step_ns_.reset();
  open_step_.clear();
}

Samples& FollowedMeter::add_look(bool is_at_other_thread, double seconds) {
  // A pause counts whether or not a step follows it.
  if (last_mark_ && is_pause(*last_mark_)) return profile_->by_part.unplaced();
  if (open_step_.size() < Profile::most_looks) {
    ThreadLook& look = open_step_.emplace_back(ThreadLook{is_at_other_thread, seconds, {}, {}});
    if (step_ns_ && last_mark_)
      look.into_step_ns = *step_ns_ + (moment_ns_ - std::max<std::int64_t>(last_mark_->ns, 0));
  }
  return open_step_.back().samples;
}

bool FollowedMeter::catch_up() {
  if (moment_ <= marks_read_) return false;
  const std::vector<detail::ScopeMark> marks = page_.marks_between(marks_read_, moment_);
  if (marks.size() < moment_ - marks_read_) step_ns_.reset(), last_mark_.reset();
  marks_read_ = moment_;
  for (const detail::ScopeMark& mark : marks) {
    if (step_ns_ && last_mark_ && !is_pause(*last_mark_))
      add_to(*step_ns_,
             std::max<std::int64_t>(mark.ns, 0) - std::max<std::int64_t>(last_mark_->ns, 0));
    if (const std::int64_t step = page_.step_at(mark); step > step_) {
      if (is_wanted(step_)) {
        profile_->add_step(step_, step_ns_.value_or(0), open_step_);
        profile_->by_part.unplaced().steps += step - step_;
      }
      open_step_.clear();
      step_ = step;
      step_ns_ = last_mark_ ? std::optional<std::int64_t>(0) : std::nullopt;
    }
    const bool begins = (mark.code & detail::ScopeMark::resumes) == 0;
    if (begins && is_pause(mark) && page_.scope_at(mark).is_outside()) {
      open_step_.clear();
      step_ns_ = 0;
    }
    last_mark_ = mark;
  }
  return true;
}

std::optional<std::string> FollowedMeter::phase() const {
  if (!last_mark_ || !is_wanted(step_)) return std::nullopt;
  const Scope scope = page_.scope_at(*last_mark_);
  return scope.kind == ScopeKind::phase || scope.kind == ScopeKind::transfer ? scope.name
                                                                             : scope.text();
}

}  // namespace stepmeter::cli
