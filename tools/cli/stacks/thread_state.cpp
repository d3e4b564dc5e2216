#include "stacks/thread_state.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "stepmeter/api/manual_clock.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {
namespace {

int open_thread_file(std::int64_t pid, std::int64_t thread, const char* name) {
  return ::open(fmt::format("/proc/{}/task/{}/{}", pid, thread, name).c_str(),
                O_RDONLY | O_CLOEXEC);
}

std::string line_in(int file) {
  std::array<char, 256> line{};
  return {line.data(), static_cast<std::size_t>(
                           std::max<ssize_t>(::pread(file, line.data(), line.size(), 0), 0))};
}

#ifdef __linux__

ssize_t copy_memory(std::int64_t thread, std::uint64_t from, std::string& to) {
  const iovec target{to.data(), to.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's address.
  const iovec source{reinterpret_cast<void*>(from), to.size()};
  return ::process_vm_readv(static_cast<pid_t>(thread), &target, 1, &source, 1, 0);
}

#else

ssize_t copy_memory(std::int64_t /*thread*/, std::uint64_t /*from*/, std::string& /*to*/) {
  return errno = ENOSYS, -1;
}

#endif

}  // namespace

ThreadReader::ThreadReader(std::int64_t pid, std::int64_t thread)
    : thread_(thread),
      times_file_(open_thread_file(pid, thread, "schedstat")),
      call_file_(open_thread_file(pid, thread, "syscall")) {
  if (call_file_ < 0) note_failure();
}

ThreadReader::~ThreadReader() {
  ::close(times_file_);
  ::close(call_file_);
}

void ThreadReader::note_failure() {
  if (errno == EPERM || errno == EACCES) refusal_ = errno;
}

std::optional<ThreadTimes> ThreadReader::times() const {
  const std::string line = line_in(times_file_);
  const auto fields = split(line, ' ');
  if (fields.size() < 2) return std::nullopt;
  return ThreadTimes{detail::steady_ns(), parse_integer(fields[0]).value_or(0),
                     parse_integer(fields[1]).value_or(0)};
}

std::string ThreadReader::current_call() {
  std::string call = line_in(call_file_);
  if (call.empty()) note_failure();
  return call;
}

ThreadState ThreadReader::state_with(const Registers& registers) {
  stack_.resize(preload::most_stack_bytes);
  const ssize_t count = copy_memory(
      thread_, registers[preload::stack_pointer].value_or(0) - preload::red_zone, stack_);
  if (count < 0) note_failure();
  return {registers, {stack_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))}};
}

// The file is `running`, or a call's number and arguments, the stack pointer and the program
// counter.
std::optional<ThreadState> ThreadReader::state_if_asleep() {
  const std::string call = current_call();
  const auto words = split(trim(call), ' ');
  if (words.size() < 3) return std::nullopt;
  const auto from_end = [&](std::size_t place) {
    return std::strtoull(words[words.size() - place].data(), nullptr, 16);
  };
  Registers registers;
  registers[preload::stack_pointer] = from_end(2);
  registers[preload::program_counter] = from_end(1);
  const ThreadState state = state_with(registers);
  const bool slept_on = current_call() == call;
  return slept_on && !state.stack.empty() ? std::optional(state) : std::nullopt;
}

std::string ptrace_refusal_text(int error) {
  return fmt::format(
      "the system refuses ptrace ({}). Let stepmeter start the program, with no debugger; "
      "kernel.yama.ptrace_scope must be 0 or 1, and a container must allow ptrace",
      std::strerror(error));
}

}  // namespace stepmeter::cli
