#include "process/saving.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#ifdef __linux__
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#endif

#include <algorithm>

#include "process/open_files.hpp"
#include "process/processes.hpp"
#include "stepmeter/system/kernel_files.hpp"

namespace stepmeter::cli {
namespace {

/// Half as much again as it should take, so that an uneven megabyte a second is enough.
constexpr double seconds_per_saved_byte = 1.5e-6;

/// A thread that flushes is on a CPU now and then, and its call does not show at such a look.
constexpr double seconds_per_seen_flush = 2;

std::int64_t count_after(std::string_view text, std::string_view key) {
  return detail::number_after(text, key).value_or(0);
}

/// Network file systems send a file as it is closed.
bool waits_for_flush([[maybe_unused]] std::int64_t pid) {
#ifdef __linux__
  for (const std::int64_t thread : threads_of(pid)) {
    const std::string call =
        detail::read_start(fmt::format("/proc/{}/task/{}/syscall", pid, thread));
    switch (parse_integer(split(call, ' ')[0]).value_or(-1)) {
      case SYS_fsync:
      case SYS_fdatasync:
      case SYS_msync:
      case SYS_sync:
      case SYS_syncfs:
      case SYS_close: return true;
      default: break;
    }
  }
#endif
  return false;
}

}  // namespace

// Files on disks and in tmpfs count, whether written or mapped. Pipes, sockets, terminals and
// /dev/null do not.
void Saving::Counts::add_process(std::int64_t pid) {
  const std::string io = detail::read_start(fmt::format("/proc/{}/io", pid));
  add_to(for_disks, count_after(io, "\nwrite_bytes:"));
  add_to(in_calls, count_after(io, "wchar:"));
  const std::string status = detail::read_start(fmt::format("/proc/{}/status", pid));
  add_to(mapped_from_tmpfs, 1024 * count_after(status, "RssShmem:"));
#ifdef STATX_SIZE
  for (const OpenFile& open : open_files_of(pid)) {
    struct stat link {};
    struct statx file {};
    // Plain `stat` would make NFS flush the file, and would wait for a server that is down.
    if (starts_with(open.target, "/") && ::lstat(open.link.c_str(), &link) == 0 &&
        (link.st_mode & S_IWUSR) != 0 &&
        ::statx(AT_FDCWD, open.link.c_str(), AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &file) == 0 &&
        S_ISREG(file.stx_mode)) {
      files[{makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino}] = {
          static_cast<std::int64_t>(file.stx_size),
          static_cast<std::int64_t>(512 * file.stx_blocks),
          {file.stx_mtime.tv_sec, file.stx_mtime.tv_nsec}};
    }
  }
#endif
}

// A process's counts pass to the parent that waits for it, so the sums hold short-lived ones too.
std::int64_t Saving::Counts::bytes_since(const Counts& before) const {
  std::int64_t growth = 0;  // It shows also during one long call.
  std::int64_t rewritable = 0;
  for (const auto& [id, file] : files) {
    const auto found = before.files.find(id);
    const File* earlier = found != before.files.end() ? &found->second : nullptr;
    const std::int64_t grown =
        earlier == nullptr
            ? 0
            : std::max(file.size - earlier->size, file.allocated_bytes - earlier->allocated_bytes);
    if (grown > 0) {
      add_to(growth, grown);
    } else if (earlier == nullptr || earlier->changed_at != file.changed_at) {
      add_to(rewritable, file.size);
    }
  }
  // Calls count only as far as there are files that may have taken their bytes.
  const std::int64_t room = std::max(rewritable, in_tmpfs_of_host - before.in_tmpfs_of_host);
  return std::max({for_disks - before.for_disks, mapped_from_tmpfs - before.mapped_from_tmpfs,
                   growth, std::min(in_calls - before.in_calls, room)});
}

void Saving::look(double now, const std::vector<std::int64_t>& processes) {
  Counts counts;
  for (const std::int64_t pid : processes) counts.add_process(pid);
  counts.in_tmpfs_of_host = 1024 * count_after(detail::read_start("/proc/meminfo"), "\nShmem:");
  const double bought =
      counts_ ? seconds_per_saved_byte * static_cast<double>(counts.bytes_since(*counts_)) : 0;
  counts_ = std::move(counts);
  saves_until_ = std::min(std::max(saves_until_, looked_at_) + bought, now + longest_gap_seconds_);
  may_flush_until_ = std::max(may_flush_until_, looked_at_) + bought;
  looked_at_ = now;
  const double flushes_until = std::min(now + seconds_per_seen_flush, may_flush_until_);
  if (flushes_until > std::max(saves_until_, now) &&
      std::any_of(processes.begin(), processes.end(), waits_for_flush))
    saves_until_ = flushes_until;
}

void Saving::excuse(double seconds) {
  looked_at_ += seconds;
  saves_until_ += seconds;
  may_flush_until_ += seconds;
}

}  // namespace stepmeter::cli
