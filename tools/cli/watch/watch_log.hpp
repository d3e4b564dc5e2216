// A private log, through which a watched program's meters send their records to the watcher.
#pragma once

#include <cstdint>
#include <string>

#include "model/temporary_file.hpp"

namespace stepmeter::cli {

/// Owns a temporary file, and removes it.
class WatchLog {
 public:
  /// Throws if the file cannot be made.
  WatchLog();
  WatchLog(const WatchLog&) = delete;
  WatchLog& operator=(const WatchLog&) = delete;
  ~WatchLog();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Gives back the disk space of what has been read, where the file system can. First it says,
  /// once, if the log cannot grow: the meters keep that to themselves.
  void free_before(std::int64_t offset);

 private:
  void check_room();

  ScratchFile probe_;  ///< Tries the disk, as a change to the log would look like a sign of life.
  bool was_full_ = false;
  std::string path_;
  int descriptor_ = -1;
  std::int64_t freed_ = 0;
};

}  // namespace stepmeter::cli
