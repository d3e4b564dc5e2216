// Decides whether a run's memory grows enough to matter, and when it will reach its limit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/text.hpp"
#include "stepmeter/diagnosis/memory_course.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// How much more a process can take before its tightest limit stops it.
struct MemoryRoom {
  double bytes = 0;
  const char* limit = nullptr;  ///< As in `MemoryGrowth`; null if none is known.
  bool is_shared = false;       ///< With the other ranks on the host.
  double peak_bytes = 0;        ///< Resident, so far.
  double file_bytes = 0;        ///< The part of resident memory that files back now.
};

/// Owns the course of a run's memory, and what was last seen of its room.
class MemoryForecast {
 public:
  using LookAtRoom = MemoryRoom (*)();

  MemoryForecast(const Run& run, LookAtRoom look)
      : look_(look), first_step_(run.options.first_step), local_ranks_(run.context.local_ranks) {}

  /// `interval` has a new reading. What a first epoch takes may be a cache, so the course begins
  /// again with the second, and until then growth counts only once it has used half of the room.
  /// That growth still counts while it goes on and the new course is too short to tell.
  STEPMETER_RARE void add(const Interval& interval) {
    bytes_ = interval.memory_bytes;
    const MemoryPoint now{static_cast<double>(interval.step),
                          static_cast<double>(bytes_.value_or(0))};
    const MemoryPoint before = std::exchange(last_reading_, now);
    if (!first_epoch_) first_epoch_ = interval.epoch;
    if (!is_past_first_epoch_ && interval.epoch != first_epoch_) {
      is_past_first_epoch_ = true;
      first_epochs_rise_ = course_.rise();
      course_ = MemoryCourse();
      rounds_ = MemoryCourse(fewest_rounds);
      rounds_.add(before);
    }
    course_.add(now);
    const bool is_new_epoch = std::exchange(epoch_, interval.epoch) != interval.epoch;
    if (before.bytes <= 0 || is_new_epoch || interval.paused_ns > 0) {
      rounds_.add(now);
      rise_by_rounds_ = rounds_.rise();
      note_jump(interval, before, now);
    }
    growth_.reset();
    if (course_.can_tell()) first_epochs_rise_.reset();
    const std::optional<MemoryRise> steady = course_.rise();
    if (const auto rise = steady ? steady : rise_by_rounds_) {
      judge(*rise, now, interval.elapsed_ns, first_epoch_ && !is_past_first_epoch_);
    } else if (first_epochs_rise_ && first_epochs_rise_->is_kept_up(before, now)) {
      judge(*first_epochs_rise_, now, interval.elapsed_ns, true);
    }
  }

  /// At the last reading.
  [[nodiscard]] std::optional<std::int64_t> bytes() const noexcept { return bytes_; }
  [[nodiscard]] const std::optional<MemoryGrowth>& growth() const noexcept { return growth_; }

 private:
  /// So three like jumps in a row are a leak, as after each evaluation. Two may be a pool's.
  static constexpr std::size_t fewest_rounds = 4;

  /// What memory rose by in an interval with a pause.
  struct Jump {
    std::vector<std::string> pauses;
    std::vector<std::string> recurring;  ///< Those that the jump before had too.
    MemoryPoint size;                    ///< Its step is that of the reading.
    double bytes_per_step = 0;           ///< Since the jump before.
  };

  STEPMETER_COLD void note_jump(const Interval& interval, const MemoryPoint& before,
                                const MemoryPoint& now) {
    const double bytes = now.bytes - before.bytes;
    const double distance = now.step - jump_.size.step;
    if (bytes < 1 << 20) return;
    const std::vector<std::string> earlier = std::exchange(jump_.pauses, {});
    jump_.recurring.clear();
    for (const auto& pause : interval.pauses) {
      append(jump_.pauses, pause.first);
      if (lists(earlier, pause.first)) append(jump_.recurring, pause.first);
    }
    // With a pause in every interval, nothing tells its growth from the steps'.
    const bool recurs = !jump_.recurring.empty() && distance >= 2 * (now.step - before.step);
    jump_.bytes_per_step = recurs ? (std::min)(bytes, jump_.size.bytes) / distance : 0;
    jump_.size = {now.step, bytes};
  }

  /// Growth also matters if over the run so far it comes to all the room that is left.
  STEPMETER_COLD STEPMETER_RARE void judge(const MemoryRise& rise, const MemoryPoint& now,
                                           std::int64_t elapsed_ns, bool may_be_cache) {
    const double grown = rise.bytes_per_step * (now.step - static_cast<double>(first_step_));
    if (grown < MemoryCourse::least_growth_bytes) return;
    if (elapsed_ns >= next_look_ns_ ||
        now.step - last_look_.step > (now.step - static_cast<double>(first_step_)) / 32) {
      next_look_ns_ = elapsed_ns + 1'000'000'000;
      look_at_room(rise, now);
    }
    const double per_step = room_used_per_step(rise.bytes_per_step);
    const double left = (std::max)(last_look_.bytes - per_step * (now.step - last_look_.step), 0.0);
    const bool has_limit = room_.limit != nullptr;
    const bool is_half_full = has_limit && left <= now.bytes;
    if (may_be_cache && !is_half_full) return;
    if (!MemoryCourse::matters(grown, now.bytes) && !(has_limit && grown >= left)) return;
    growth_.emplace().bytes_per_step = rise.bytes_per_step;
    if (jump_.bytes_per_step > 0.75 * rise.bytes_per_step) {
      growth_->pauses = jump_.recurring;
      growth_->bytes_per_pause = jump_.size.bytes;
    }
    if (!has_limit) return;
    growth_->limit = room_.limit;
    growth_->limit_step = static_cast<std::int64_t>((std::min)(now.step + left / per_step, 9e18));
  }

  /// The room may shrink faster than this process's memory grows: ranks use up a shared limit
  /// together, and `ulimit` also counts pages that are never written.
  [[nodiscard]] double room_used_per_step(double own) const noexcept {
    if (!room_.is_shared) return (std::max)(own, steady_shrink_);
    const double all = own * static_cast<double>(local_ranks_);
    const double steps_seen = last_look_.step - first_look_.step;
    if (steps_seen <= 0) return all;
    return std::clamp((first_look_.bytes - last_look_.bytes) / steps_seen, own, all);
  }

  /// It is the peaks that reach a limit, and a peak that has risen shows how far above the floor
  /// they lie.
  void look_at_room(const MemoryRise& rise, const MemoryPoint& now) {
    const MemoryRoom before = std::exchange(room_, look_());
    const double shrink =
        before.limit != room_.limit
            ? 0
            : (before.bytes - room_.bytes) / (std::max)(now.step - last_look_.step, 1.0);
    steady_shrink_ = (std::min)(std::exchange(last_shrink_, shrink), shrink);
    const double floor = rise.bytes_at(now.step);
    if (before.peak_bytes > 0 && room_.peak_bytes > before.peak_bytes)
      above_floor_ = room_.peak_bytes - room_.file_bytes - floor;
    last_look_ = {now.step, room_.bytes - (std::max)(floor + above_floor_ - now.bytes, 0.0)};
    if (before.limit != room_.limit) first_look_ = last_look_;
  }

  LookAtRoom look_;
  std::int64_t first_step_;
  std::int64_t local_ranks_;
  MemoryCourse course_;
  /// One reading after each pause or epoch, in which growth that comes in jumps is a line.
  MemoryCourse rounds_{fewest_rounds};
  std::optional<MemoryRise> rise_by_rounds_;
  Jump jump_;
  std::optional<std::int64_t> epoch_;
  std::optional<std::int64_t> first_epoch_;
  bool is_past_first_epoch_ = false;
  std::optional<MemoryRise> first_epochs_rise_;
  MemoryPoint last_reading_;
  std::optional<std::int64_t> bytes_;
  std::optional<MemoryGrowth> growth_;
  std::int64_t next_look_ns_ = 0;
  MemoryRoom room_;
  double above_floor_ = 0;
  double last_shrink_ = 0;    ///< Of the room, per step, between the last two looks.
  double steady_shrink_ = 0;  ///< The lesser of that and the one before, so one jump is no rate.
  MemoryPoint first_look_;    ///< Its bytes are the room above the peaks, as in the next.
  MemoryPoint last_look_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
