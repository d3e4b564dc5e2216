#include "process/open_files.hpp"

#include <filesystem>

namespace stepmeter::cli {

std::vector<OpenFile> open_files_of(std::int64_t pid) {
  std::vector<OpenFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/" + std::to_string(pid) + "/fd", error),
       end;
       entry != end; entry.increment(error)) {
    std::error_code closed;
    files.push_back({entry->path(), std::filesystem::read_symlink(entry->path(), closed)});
  }
  return files;
}

}  // namespace stepmeter::cli
