// Lets each line of a program's output reach the relay at once, as it would reach a terminal.
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "lines.hpp"

namespace stepmeter::preload {
namespace {

// Other pipes and files keep their large buffers.
__attribute__((constructor)) void flush_at_line_ends() {
  const char* inode = std::getenv(line_pipe_variable);
  struct stat output {};
  if (inode != nullptr && ::fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode) &&
      output.st_ino == std::strtoull(inode, nullptr, 10))
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

}  // namespace
}  // namespace stepmeter::preload
