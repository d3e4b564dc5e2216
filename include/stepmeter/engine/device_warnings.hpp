// Tells the program when its times may be the host's, and not its device's.
#pragma once

#include <string>

#include "stepmeter/engine/callbacks.hpp"
#include "stepmeter/prose/text_line.hpp"
#include "stepmeter/system/loaded_libraries.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

class DeviceWarnings {
 public:
  DeviceWarnings(Callbacks& callbacks, const RunOptions& options)
      : callbacks_(callbacks), named_device_(options.device.value_or("cpu")) {}

  void gave_up() noexcept {
    warn("The device completed no step for so long that the meter gave up waiting");
  }
  void had_work_left() noexcept {
    warn(
        "The device still had work at the end, in a stream or on a device that the meter does not "
        "wait for");
  }
  void may_have_waited_in_gaps() noexcept {
    warn(
        "More time passed outside the steps than in them, so the program may have waited there for "
        "a stream that the meter cannot see");
  }

  /// For a run that has found no CUDA.
  STEPMETER_RARE void check_for_other_device() noexcept {
    if (callbacks_.sync || has_warned_ || callbacks_.fork_watch.forked()) return;
    const bool is_named = named_device_ != "cpu";
    has_warned_ = is_named || (callbacks_.waits_for_cuda && hip_.is_loaded());
    if (!has_warned_) return;
    callbacks_.guarded(Callbacks::own_work, [&]() STEPMETER_COLD {
      callbacks_.warnings->bad_setting(
          is_named ? "STEPMETER_DEVICE (Options::device)" : "HIP is loaded",
          fmt::format("{} has no Options::sync, so times are the host's and may show only how long "
                      "work took to enqueue. Set sync to a function that waits for the device",
                      is_named ? fmt::format("'{}'", named_device_) : "the meter"));
    });
  }

 private:
  STEPMETER_COLD void warn(const char* cause) noexcept {
    callbacks_.guarded(Callbacks::own_work, [&] {
      callbacks_.warnings->warn(
          "device_not_awaited", "device",
          fmt::format(
              "{}. So {}. Set Options::sync to a function that waits for the training's work",
              cause, host_times_words));
    });
  }

  Callbacks& callbacks_;
  std::string named_device_;
  LibraryWatch hip_{"libamdhip64"};
  bool has_warned_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
