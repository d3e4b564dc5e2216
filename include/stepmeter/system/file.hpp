// Unbuffered writes to a file or standard stream that report failure and never raise a signal.
#pragma once

#ifndef _WIN32
#include <poll.h>
#include <pthread.h>
#endif

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "stepmeter/system/descriptor.hpp"
#include "stepmeter/system/pipe_turn.hpp"
#include "stepmeter/system/windows_lock.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

inline std::error_code last_error() noexcept { return {errno, std::generic_category()}; }

enum class FileKind { regular, device, pipe };

/// A socket counts as a pipe. A terminal is a device, and keeps each write whole by itself.
inline FileKind file_kind(int descriptor) noexcept {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) return FileKind::regular;
  const auto type = status.st_mode & S_IFMT;
  if (type == S_IFREG) return FileKind::regular;
  return type == S_IFCHR ? FileKind::device : FileKind::pipe;
}

#ifdef _WIN32

inline int open_to_write(const char* path, bool truncate) noexcept {
  return ::_open(
      path, _O_WRONLY | _O_CREAT | _O_APPEND | _O_BINARY | _O_NOINHERIT | (truncate ? _O_TRUNC : 0),
      _S_IREAD | _S_IWRITE);
}
inline int resize(int descriptor, std::size_t size) noexcept {
  return ::_chsize(descriptor, static_cast<long>(size));
}
inline bool may_raise_signal(int /*descriptor*/) noexcept { return false; }
inline std::ptrdiff_t write_some(int descriptor, std::string_view bytes) noexcept {
  const AppendLock lock(descriptor);
  return ::_write(descriptor, bytes.data(), static_cast<unsigned>(bytes.size()));
}

template <class Write>
std::error_code without_signals(Write write) noexcept {
  return write();
}

#else

/// Fails, where a plain open would wait, on a named pipe that nobody reads. A regular file stays
/// non-blocking, which changes nothing but sets the descriptor apart from the program's own.
inline int open_to_write(const char* path, bool truncate) noexcept {
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | (truncate ? O_TRUNC : 0);
  const int descriptor = above_streams(::open(path, flags | O_NONBLOCK, 0666));
  if (descriptor >= 0 && file_kind(descriptor) != FileKind::regular)
    ::fcntl(descriptor, F_SETFL, O_APPEND);
  return descriptor;
}

inline int resize(int descriptor, std::size_t size) noexcept {
  return ::ftruncate(descriptor, static_cast<off_t>(size));
}

/// A closed pipe raises SIGPIPE, and a file past `ulimit -f` raises SIGXFSZ. Both kill by default.
inline bool may_raise_signal(int descriptor) noexcept {
  struct stat status {};
  rlimit limit{};
  return ::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
         ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/// A stream that the program made non-blocking gets a second to drain.
inline std::ptrdiff_t write_some(int descriptor, std::string_view bytes) noexcept {
  for (;;) {
    const auto written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0 || (errno != EINTR && errno != EAGAIN)) return written;
    pollfd writable{descriptor, POLLOUT, 0};
    if (errno == EAGAIN && ::poll(&writable, 1, 1000) == 0) return written;
  }
}

/// Holds both signals back from this thread during `write`, and takes away one that it raised.
template <class Write>
STEPMETER_COLD STEPMETER_RARE std::error_code without_signals(Write write) noexcept {
  sigset_t held;
  sigset_t before;
  sigemptyset(&held);
  sigaddset(&held, SIGPIPE);
  sigaddset(&held, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &held, &before);
  const std::error_code error = write();
  for (int signal : {SIGPIPE, SIGXFSZ}) {
    sigset_t raised;
    if (!error || sigismember(&before, signal) == 1) continue;
    if (::sigpending(&raised) != 0 || sigismember(&raised, signal) != 1) continue;
    sigemptyset(&raised);
    sigaddset(&raised, signal);
    ::sigwait(&raised, &signal);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

#endif

/// So that it still leads to the file after the program has changed its folder.
STEPMETER_COLD inline std::string absolute_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored).string();
}

/// How to find a file again, after the program has changed its folder or closed descriptors.
struct FilePlace {
  std::string path;     ///< Absolute. A regular file's has no links, such as /dev/fd/3.
  FileId id = no_file;  ///< Of any other file, to which the path must still lead.

  [[nodiscard]] bool is_there() const noexcept {
    const FileId found = file_id(path.c_str());
    return found != no_file && (id == no_file || id == found);
  }
};

/// Writes to a stream, or to a file that it opens: again, if the program has closed it or cannot
/// spare the descriptor. It knows whether its last line is whole.
class File {
 public:
  File() = default;

  /// What the program has buffered for the stream goes out first, so that lines stay whole.
  explicit File(std::FILE* stream) noexcept
      : stream_(stream), kind_(file_kind(descriptor_of(stream))) {}

  /// Makes missing folders. Appends unless told to truncate.
  STEPMETER_COLD std::error_code open(const std::string& path, bool truncate = false) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path folder = fs::path(path).parent_path();
    if (!folder.empty()) fs::create_directories(folder, error);
    const int descriptor = open_to_write(path.c_str(), truncate);
    if (!own_.take(descriptor)) return errno == ENOENT && error ? error : last_error();
    kind_ = file_kind(descriptor);
    risky_ = may_raise_signal(descriptor);
    torn_ = ends_in_mid_line(path);
    place_ = {is_regular() ? fs::canonical(path, error).string() : std::string()};
    if (place_.path.empty()) place_ = {absolute_path(path), file_id(descriptor)};
    // Live pages are given up sooner. The reader of a pipe would take a close for the end.
    stays_open_ = place_.id != no_file || own_.can_be_spared(4);
    rest();
    return {};
  }

  /// One `write`, which begins with a newline if the last line was cut short.
  std::error_code write(std::string_view lines) {
    std::string mended;
    if (torn_) {
      mended = '\n' + std::string(lines);
      lines = mended;
    }
    const int descriptor = find_descriptor();
    if (descriptor < 0) return last_error();
    const auto write_lines = [&] { return write_all(descriptor, lines); };
    const std::error_code error = risky_ ? without_signals(write_lines) : write_lines();
    rest();
    return error;
  }

  [[nodiscard]] bool is_regular() const noexcept { return kind_ == FileKind::regular; }
  /// Its path is empty for a stream.
  [[nodiscard]] const FilePlace& place() const noexcept { return place_; }

  /// Keeps only the first `size` bytes. A write must follow.
  std::error_code cut_to(std::size_t size) noexcept {
    torn_ = false;
    return resize(find_descriptor(), size) == 0 ? std::error_code() : last_error();
  }

 private:
  /// -1, with `errno` set, if the file is out of reach.
  STEPMETER_RARE int find_descriptor() noexcept {
    int descriptor = stream_ != nullptr ? descriptor_of(stream_) : own_.checked();
    if (descriptor >= 0) return descriptor;
    if (place_.path.empty() || (place_.id != no_file && !place_.is_there()))
      return errno = EBADF, -1;
    own_.take(descriptor = open_to_write(place_.path.c_str(), false));
    return descriptor;
  }

  void rest() noexcept {
    if (!stays_open_) own_.close();
  }

  STEPMETER_COLD static bool ends_in_mid_line(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return false;
    std::FILE* file = std::fopen(path.c_str(), "rb");
    if (file == nullptr) return false;
    const bool torn = std::fseek(file, -1, SEEK_END) == 0 && std::fgetc(file) != '\n';
    std::fclose(file);
    return torn;
  }

  STEPMETER_RARE std::error_code write_all(int descriptor, std::string_view bytes) noexcept {
#ifndef _WIN32
    // A writer that was stopped in its turn is waited for once, not for every record.
    PipeTurn turn(descriptor);
    if (kind_ == FileKind::pipe) had_turn_ = had_turn_ ? turn.take() : turn.try_take();
#endif
    if (stream_ != nullptr && std::fflush(stream_) != 0) return last_error();
    while (!bytes.empty()) {
      const std::ptrdiff_t written = write_some(descriptor, bytes);
      if (written <= 0) return last_error();
      torn_ = bytes[static_cast<std::size_t>(written) - 1] != '\n';
      bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    return {};
  }

  std::FILE* stream_ = nullptr;
  Descriptor own_;
  FilePlace place_;
  FileKind kind_ = FileKind::regular;
  bool stays_open_ = true;
  bool had_turn_ = true;
  bool risky_ = true;
  bool torn_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
