// Follows one meter's steps on its live page, and files samples under them.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "process/page_reader.hpp"
#include "stacks/profile.hpp"
#include "stepmeter/system/window_syntax.hpp"

namespace stepmeter::cli {

/// A sample of a stack, or a count of the kernel's, at a moment of the steady clock.
struct Observation {
  std::int64_t at_ns = 0;
  const Stack* stack = nullptr;
  double seconds = 0;  ///< That the stack stands for.
  bool in_other_thread = false;
  bool is_asleep = false;
  double cpu_wait_seconds = 0;
  double others_cpu_seconds = 0;
};

/// Owns the samples of the open step. They count once it has ended, so the time after the last step
/// is never taken for a read. A step counts only if its beginning was seen.
class FollowedMeter {
 public:
  /// It adds the steps that end from now on to `profile`: those after warm-up, or with `windows`,
  /// those in them.
  FollowedMeter(PageReader page, std::vector<detail::Window> windows, Profile& profile);

  [[nodiscard]] const PageReader& page() const { return page_; }

  /// So many came since the look before that the page could not hold them for much longer.
  [[nodiscard]] bool has_many_marks() const { return has_many_marks_; }

  /// They may come in any order.
  void add(const Observation& observation) { observations_.push_back(observation); }
  /// Files what was observed before `until_ns`. Nothing earlier may be added afterwards.
  void catch_up(std::int64_t until_ns);
  /// Leaves out the steps up to the one that is open now, as no sample tells where their time went.
  void skip_steps();

 private:
  [[nodiscard]] bool is_wanted() const;
  void read_marks();
  void pass_marks(std::int64_t until_ns);
  void pass(const detail::ScopeMark& mark);
  void file(const Observation& observation);

  PageReader page_;
  std::vector<detail::Window> windows_;
  Profile* profile_;
  std::int64_t found_ns_;
  std::vector<Observation> observations_;  ///< Not yet filed.
  std::deque<detail::ScopeMark> marks_;    ///< Read, and not yet passed.
  std::uint64_t marks_read_ = 0;
  bool has_many_marks_ = false;

  std::optional<detail::ScopeMark> last_mark_;
  std::int64_t step_ = 0;
  std::optional<std::int64_t> step_ns_;  ///< So far. Empty if its beginning was missed.
  StackSamples open_step_;
};

}  // namespace stepmeter::cli
