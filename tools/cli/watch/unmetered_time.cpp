#include "watch/unmetered_time.hpp"

#include <algorithm>
#include <filesystem>

#include "process/remote_launchers.hpp"
#include "stepmeter/system/kernel_files.hpp"
#include "watch/alarms.hpp"

namespace stepmeter::cli {
namespace {

/// Why a trainer of these processes might not be seen; empty if it would be.
std::string why_trainer_may_be_unseen(const std::vector<std::int64_t>& processes) {
  for (const std::int64_t pid : processes) {
    if (const auto name = remote_launcher_name(pid))
      return fmt::format("The trainer may be elsewhere, behind {}", *name);
    std::error_code error;
    const std::filesystem::directory_iterator files(fmt::format("/proc/{}/fd", pid), error);
    if (error == std::errc::permission_denied &&
        !detail::read_start(fmt::format("/proc/{}/cmdline", pid)).empty())
      return fmt::format("It may not look into {}, which runs as another user or group",
                         trim(detail::read_start(fmt::format("/proc/{}/comm", pid))));
  }
  return "";
}

}  // namespace

void UnmeteredTime::look(double now, bool sees_open_meter,
                         const Activity::ListProcesses& processes) {
  note_.clear();
  alarm_.clear();
  if (sees_open_meter) {
    since_.reset();
    activity_ = {};
    return;
  }
  if (!since_) since_ = alive_at_ = now;
  if (now - *since_ < hang_after_seconds_) return;
  activity_.look_if_due(now, hang_after_seconds_, [&] {
    std::vector<std::int64_t> all = processes();
    why_unseen_ = why_trainer_may_be_unseen(all);
    return all;
  });
  if (!why_unseen_.empty()) alive_at_ = now;
  const double limit = 10 * hang_after_seconds_;
  alive_at_ = std::max(alive_at_, activity_.is_known() ? activity_.worked_at() : alive_at_);
  if (activity_.is_known() && now - alive_at_ >= limit) {
    alarm_ = fmt::format("the program is hung {}: its processes have done no work for {}",
                         saw_meter_ ? "after its last meter ended" : "before any meter was seen",
                         span_text(limit));
  } else if (!why_unseen_.empty()) {
    note_ = "stepmeter sees no meter, and cannot tell a hang. " + why_unseen_ +
            ". Set STEPMETER_LOG, and name the logs before --";
  } else {
    note_ = saw_meter_ ? "stepmeter sees no meter any more, though the program goes on"
                       : "stepmeter sees no meter yet. If the trainer turns off its live page, set "
                         "STEPMETER_LOG, and name that log before --";
  }
}

}  // namespace stepmeter::cli
