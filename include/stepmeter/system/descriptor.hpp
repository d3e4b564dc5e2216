// Makes sure that a descriptor still leads to the file that it led to. A program may close any
// descriptor, and open a file of its own under that number.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#ifdef _WIN32
#include <io.h>
#else
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <utility>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Tells a file from all others that exist.
using FileId = std::uint64_t;
constexpr FileId no_file = 0;

inline FileId file_id(dev_t device, std::uint64_t inode) noexcept {
  return static_cast<FileId>(device) * 0x9e37'79b9'7f4a'7c15 + inode + 2;
}

inline FileId file_id(const char* path) noexcept {
  struct stat status {};
  return ::stat(path, &status) == 0 ? file_id(status.st_dev, status.st_ino) : no_file;
}

#ifdef _WIN32

// To ask about a closed descriptor would end the program.
inline FileId file_id(int descriptor) noexcept { return descriptor < 0 ? no_file : 2; }
inline int open_flags(int /*descriptor*/) noexcept { return 0; }
inline int above_streams(int descriptor) noexcept { return descriptor; }
inline std::uint64_t descriptor_limit() noexcept { return 8192; }

#else

inline FileId file_id(int descriptor) noexcept {
#if defined(__GLIBC__) && defined(STATX_INO)
  // `fstat` asks for the file's times too. That doubles the next write's cost, and flushes NFS.
  struct statx few {};
  if (::statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &few) == 0) {
    const dev_t minor = few.stx_dev_minor;  // As `makedev`, whose header defines plain words.
    return file_id((minor & 0xff) | dev_t{few.stx_dev_major} << 8 | minor >> 8 << 20, few.stx_ino);
  }
#endif
  struct stat status {};
  return ::fstat(descriptor, &status) == 0 ? file_id(status.st_dev, status.st_ino) : no_file;
}

inline int open_flags(int descriptor) noexcept { return ::fcntl(descriptor, F_GETFL); }

/// Gives up the number of a closed standard stream, to which the program may still print.
inline int above_streams(int descriptor) noexcept {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int higher = ::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(descriptor);
  return higher;
}

inline std::uint64_t descriptor_limit() noexcept {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

#endif

/// Owns a descriptor that the library has opened, for as long as it leads to the same file with the
/// same flags. The flags tell, if a file is deleted and the program's next one gets its inode.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(flags_, other.flags_);
    std::swap(file_, other.file_);
    return *this;
  }
  ~Descriptor() { close(); }

  /// `number` has just been opened, or is negative. Returns whether it is open.
  STEPMETER_COLD bool take(int number) noexcept {
    if (number < 0) return false;
    close();
    number_ = number;
    flags_ = open_flags(number);
    file_ = file_id(number);
    return ++held, true;
  }

  /// -1 once it is not ours. It takes two system calls.
  STEPMETER_RARE int checked() noexcept {
    if (number_ >= 0 && (file_id(number_) != file_ || open_flags(number_) != flags_)) let_go();
    return number_;
  }

  STEPMETER_RARE void close() noexcept {
    if (checked() >= 0) ::close(let_go());
  }

  /// Whether the program is left enough: the library holds at most one in `share` of the
  /// descriptors that the process may have, and none of their last quarter.
  [[nodiscard]] STEPMETER_COLD bool can_be_spared(std::uint64_t share) const noexcept {
    const std::uint64_t limit = descriptor_limit();
    return held <= limit / share && static_cast<std::uint64_t>(number_) < limit - limit / 4;
  }

 private:
  int let_go() noexcept { return --held, std::exchange(number_, -1); }

  static inline std::atomic<std::uint64_t> held{0};

  int number_ = -1;
  int flags_ = 0;
  FileId file_ = no_file;
};

/// By descriptor: where stdout and stderr led at the latest `open`. One that was ever found closed
/// stays so, as its number may be any file of the program.
inline std::array<std::atomic<FileId>, 3> stream_files{{{1}, {1}, {1}}};

inline void note_streams() noexcept {
  const int programs_errno = errno;
  for (const int descriptor : {1, 2}) {
    std::atomic<FileId>& file = stream_files[static_cast<std::size_t>(descriptor)];
    if (file != no_file) file = file_id(descriptor);
  }
  errno = programs_errno;
}

/// Looks before `main`, or a global of the program, can open a file.
struct StreamsAtStart {
  StreamsAtStart() noexcept { note_streams(); }
};
#ifdef __ELF__
__attribute__((init_priority(101)))
#endif
inline const StreamsAtStart streams_at_start;

/// -1 for a standard stream whose number may have gone to a file of the program's own. It has not
/// if it leads to a terminal, or to where the other stream leads too: then it was redirected.
STEPMETER_RARE inline int descriptor_of(std::FILE* stream) noexcept {
  const int descriptor = fileno(stream);
  if (descriptor != 1 && descriptor != 2) return descriptor;
  const FileId noted = stream_files[static_cast<std::size_t>(descriptor)];
  const FileId now = file_id(descriptor);
  if (noted == no_file || now == no_file) return -1;
  return now == noted || now == file_id(3 - descriptor) || ::isatty(descriptor) != 0 ? descriptor
                                                                                     : -1;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
