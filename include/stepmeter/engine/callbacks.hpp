// Everything that a meter calls outside itself, behind one guard against exceptions and forks.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "stepmeter/api/extensions.hpp"
#include "stepmeter/diagnosis/warnings.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Tells, without a system call, whether this process is a fork of the one that made the object.
class ForkWatch {
 public:
  ForkWatch() = default;
  explicit ForkWatch(const std::atomic<unsigned>& forks) noexcept
      : forks_(&forks), at_start_(forks.load(std::memory_order_relaxed)) {}

  [[nodiscard]] bool forked() const noexcept {
    return forks_ != nullptr && forks_->load(std::memory_order_relaxed) != at_start_;
  }

 private:
  const std::atomic<unsigned>* forks_ = nullptr;
  unsigned at_start_ = 0;
};

/// Tells a static meter's destructor whether the process is exiting with a status other than 0.
/// Both are null where the platform does not say.
struct ExitWatch {
  void (*renew)() noexcept = nullptr;  ///< To be called once the meter is in its place.
  const std::atomic<bool>* failing = nullptr;
};

/// Runs `call(state)` and turns an exception into a warning about `subject`. `open` supplies it,
/// so that no code here depends on whether exceptions are switched on.
using Guard = void (*)(void (*call)(void*), void* state, const char* subject, Warnings& warnings);

class Callbacks {
 public:
  std::vector<std::shared_ptr<Probe>> probes;
  std::vector<std::shared_ptr<Sink>> sinks;
  std::vector<std::shared_ptr<Profiler>> profilers;
  std::function<void()> sync;
  std::shared_ptr<DeviceEvents> device_events;
  std::shared_ptr<Warnings> warnings;
  Guard guard = nullptr;
  ForkWatch fork_watch;
  ExitWatch exit_watch;

  /// True while a callback runs. What it then asks of the meter is ignored.
  [[nodiscard]] bool busy() const noexcept { return depth_ > 0; }

  /// For work that may throw, if only for want of memory.
  template <class Call>
  void guarded(const char* subject, Call call) noexcept {
    ++depth_;
    guard([](void* state) { (*static_cast<Call*>(state))(); }, &call, subject, *warnings);
    --depth_;
  }

  /// For work with effects outside the meter, which a forked child must not repeat.
  template <class Call>
  void external(const char* subject, Call call) noexcept {
    if (!fork_watch.forked()) guarded(subject, call);
  }

  void publish(Run& run) noexcept { publish(run, &Probe::on_run, &Sink::on_run); }
  void publish(Interval& interval) noexcept {
    publish(interval, &Probe::on_interval, &Sink::on_interval);
  }

  /// The summary also carries the warnings, those about the log that takes it included.
  void publish(Summary& summary) noexcept {
    std::size_t copied = 0;
    const auto copy_warnings = [&] {
      const std::vector<Finding>& all = warnings->findings();
      for (; copied < all.size(); ++copied) summary.findings.push_back(all[copied]);
    };
    guarded(own_work, copy_warnings);
    publish(summary, &Probe::on_summary, &Sink::on_summary);
    guarded(own_work, copy_warnings);
  }

  STEPMETER_COLD void misuse(std::string_view message) noexcept {
    guarded(own_work, [&] { warnings->misuse(message); });
  }

  /// Closes the logs and lets go of the program's callbacks.
  void release() noexcept {
    probes.clear();
    sinks.clear();
    profilers.clear();
    sync = nullptr;
    device_events.reset();
  }

  static constexpr const char* own_work = "the meter";

 private:
  template <class Record>
  void publish(Record& record, void (Probe::*add)(Record&),
               void (Sink::*take)(const Record&)) noexcept {
    for (const auto& probe : probes) external("a probe", [&] { ((*probe).*add)(record); });
    for (const auto& sink : sinks) external("a sink", [&] { ((*sink).*take)(record); });
  }

  int depth_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
