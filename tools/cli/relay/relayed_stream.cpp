#include "relay/relayed_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "outcome.hpp"
#include "stepmeter/system/descriptor.hpp"
#include "text_log/line_place.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t pipe_bytes = 256 << 10;

}  // namespace

RelayedStream::RelayedStream(std::vector<int> descriptors)
    : descriptors_(std::move(descriptors)),
      output_(::fcntl(descriptors_.at(0), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)),
      buffer_(pipe_bytes + line_padding) {
  std::array<int, 2> ends{};
  if (output_ < 0 || ::pipe(ends.data()) != 0)
    throw BadInput(
        fmt::format("cannot make a pipe for the program's output: {}", std::strerror(errno)));
  for (int& end : ends) end = detail::above_streams(end);
  pipe_ = ends[0];
  ::fcntl(pipe_, F_SETFD, FD_CLOEXEC);
  ::fcntl(pipe_, F_SETFL, O_NONBLOCK);
#ifdef F_SETPIPE_SZ
  ::fcntl(pipe_, F_SETPIPE_SZ, pipe_bytes);
#endif
  for (const int descriptor : descriptors_) ::dup2(ends[1], descriptor);
  ::close(ends[1]);
}

RelayedStream::~RelayedStream() {
  restore();
  close_pipe();
  ::close(output_);
}

void RelayedStream::restore() {
  for (const int descriptor : std::exchange(descriptors_, {})) ::dup2(output_, descriptor);
}

void RelayedStream::close_pipe() {
  if (pipe_ >= 0) ::close(std::exchange(pipe_, -1));
}

std::string_view RelayedStream::read() {
  const ssize_t count = pipe_ >= 0 ? ::read(pipe_, buffer_.data(), pipe_bytes) : -1;
  if (count == 0) close_pipe();
  return {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

void RelayedStream::pass_on(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(output_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EINTR || errno == EAGAIN) {
      pollfd writable{output_, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno == EPIPE) {
      return close_pipe();  // The program's next write fails, as it would have.
    } else {
      if (!std::exchange(has_failed_, true))
        say(fmt::format("cannot write the program's output: {}", std::strerror(errno)));
      return;
    }
  }
}

std::vector<std::vector<int>> output_groups() {
  std::vector<std::vector<int>> groups;
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    const detail::FileId file = detail::file_id(descriptor);
    if (file == detail::no_file) continue;
    if (groups.empty() || detail::file_id(groups[0][0]) != file) groups.emplace_back();
    groups.back().push_back(descriptor);
  }
  return groups;
}

}  // namespace stepmeter::cli
