// Everything that a meter calls outside itself, behind one guard against exceptions and forks.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stepmeter/api/extensions.hpp"
#include "stepmeter/diagnosis/warnings.hpp"
#include "stepmeter/system/exit_note.hpp"
#include "stepmeter/system/exit_status.hpp"
#include "stepmeter/system/live_page.hpp"
#include "stepmeter/system/process.hpp"
#include "stepmeter/system/turns.hpp"
#include "stepmeter/system/usage_source.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Runs `call(state)` and turns an exception into a warning about `subject`. `open` supplies it,
/// so that no code here depends on whether exceptions are switched on.
using Guard = void (*)(void (*call)(void*), void* state, const char* subject, Warnings& warnings);

/// A sink, probe or profiler, and what a warning calls it.
struct Callback {
  std::shared_ptr<void> object;
  std::string subject;
};

/// Holds objects of one interface. All kinds share one type of vector, which is compiled once.
template <class Interface>
struct CallbackList {
  STEPMETER_COLD void add(std::shared_ptr<Interface> object, std::string_view subject) {
    all.push_back({std::move(object), std::string(subject)});
  }

  std::vector<Callback> all;
};

/// Owns the sinks, probes, profilers and device of one run. Whatever they throw becomes a warning,
/// and a forked child calls none of them.
class Callbacks {
 public:
  CallbackList<Probe> probes;
  CallbackList<Sink> sinks;
  CallbackList<Profiler> profilers;
  std::function<void()> sync;
  bool waits_for_cuda = false;  ///< In place of `sync`.
  std::shared_ptr<DeviceEvents> device_events;
  std::shared_ptr<Warnings> warnings;
  Guard guard = nullptr;
  ForkWatch fork_watch;
  Turns turns;
  LivePage page;
  ExitNote exit_note;
  ExitWatch exit_watch;
  UsageSource usage;

  static constexpr const char* own_work = "the meter";
  static constexpr const char* device_subject = "Options::device_events";

  /// True while a callback runs. What it then asks of the meter is ignored.
  [[nodiscard]] bool busy() const noexcept { return depth_ > 0; }

  /// For work that may throw, if only for want of memory.
  template <class Call>
  void guarded(const char* subject, Call call) noexcept {
    run(
        subject, [](void* state) { (*static_cast<Call*>(state))(); }, &call);
  }

  /// For work with effects outside the meter, which a forked child must not repeat.
  template <class Call>
  void external(const char* subject, Call call) noexcept {
    if (!fork_watch.forked()) guarded(subject, call);
  }

  void publish(Run& run) noexcept {
    to_each(probes, &Probe::on_run, run);
    external(own_work, [&] { page.open(run); });
    to_each(sinks, &Sink::on_run, run);
    external(own_work, [&] {
      exit_note.record_head = record_head(exit_type, run);
      exit_note.text_head = "stepmeter: " + printable(run.name) + ": ";
      exit_note.page = page.mapping();
      await_exit(false);
    });
  }

  void publish(Interval& interval) noexcept {
    to_each(probes, &Probe::on_interval, interval);
    page.show(interval);
    to_each(sinks, &Sink::on_interval, interval);
  }

  void publish_progress(const Interval& so_far) noexcept {
    to_each(sinks, &Sink::on_progress, so_far);
  }

  void publish(const PauseStart& pause) noexcept { to_each(sinks, &Sink::on_pause, pause); }

  /// The summary also carries the warnings, those about the log that takes it included.
  STEPMETER_COLD void publish(Summary& summary) noexcept {
    std::size_t copied = 0;
    const auto update_findings = [&] {
      const std::vector<Finding>& all = warnings->findings();
      for (; copied < all.size(); ++copied) {
        Finding copy = all[copied];
        summary.findings.push_back(std::move(copy));
      }
      warnings->drop_quiet(summary.findings);
    };
    guarded(own_work, update_findings);
    to_each(probes, &Probe::on_summary, summary);
    guarded(own_work, update_findings);
    to_each(sinks, &Sink::on_summary, summary);
    guarded(own_work, update_findings);
  }

  STEPMETER_RARE void tell_profilers(void (Profiler::*tell)(const Range&),
                                     const Range& range) noexcept {
    to_each(profilers, tell, range);
  }

  /// Under `stepmeter ab`, once `step` has ended a turn.
  void await_turn(std::int64_t step) noexcept {
    external(own_work, [&] { turns.wait(step); });
  }

  STEPMETER_RARE void misuse(std::string_view message) noexcept {
    guarded(own_work, [&] { warnings->misuse(message); });
  }

  /// Closes the logs and lets go of the program's callbacks. A forked child keeps them, because
  /// their destructors would write the parent's buffers a second time.
  STEPMETER_COLD void release(Status status, bool status_given) noexcept {
    if (device_events) external(device_subject, [&] { device_events->stop(); });
    external(own_work, [&] {
      turns.leave();
      page.close(status, status_given);
      exit_note.status_given = status_given;
      await_exit(true);
      exit_note.page.reset();
      probes.all.clear();
      sinks.all.clear();
      profilers.all.clear();
      sync = nullptr;
      device_events.reset();
    });
  }

 private:
  STEPMETER_COLD void await_exit(bool has_ended) {
    exit_watch.listen(
        this,
        [note = exit_note, guard = guard](int code) {
          auto write = [&] { note.write(code); };
          const GuestScope guest;
          Warnings unheard;
          guard([](void* state) { (*static_cast<decltype(write)*>(state))(); }, &write, own_work,
                unheard);
        },
        has_ended);
  }

  STEPMETER_RARE void run(const char* subject, void (*call)(void*), void* state) noexcept {
    const GuestScope guest;
    ++depth_;
    guard(call, state, subject, *warnings);
    --depth_;
  }

  template <class Interface, class Member, class Record>
  void to_each(const CallbackList<Interface>& callbacks, Member member, Record& record) noexcept {
    for (const Callback& callback : callbacks.all)
      external(callback.subject.c_str(),
               [&] { (static_cast<Interface*>(callback.object.get())->*member)(record); });
  }

  int depth_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
