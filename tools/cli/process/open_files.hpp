// The descriptors that a process on this host holds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stepmeter::cli {

struct OpenFile {
  std::string link;    ///< Such as `/proc/7/fd/3`.
  std::string target;  ///< A path, or a name such as `socket:[123]`. Empty if it was just closed.
};

/// Empty if they cannot be read. It does not touch the files themselves.
std::vector<OpenFile> open_files_of(std::int64_t pid);

}  // namespace stepmeter::cli
