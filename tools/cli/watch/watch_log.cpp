#include "watch/watch_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "outcome.hpp"
#include "stepmeter/system/file.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::int64_t log_block_bytes = 4096;

}  // namespace

WatchLog::WatchLog() { std::tie(descriptor_, path_) = make_temporary_file(); }

WatchLog::~WatchLog() {
  ::unlink(path_.c_str());
  ::close(descriptor_);
}

// The probe is written where the log ends, so that it meets `ulimit -f` too.
void WatchLog::check_room() {
  if (was_full_) return;
  const auto end = static_cast<std::uint64_t>(::lseek(descriptor_, 0, SEEK_END));
  const std::error_code error =
      write_at(probe_.descriptor(), end, std::string(log_block_bytes, '\0'));
  detail::resize(probe_.descriptor(), 0);
  was_full_ = static_cast<bool>(error);
  if (error)
    say(temporary_folder_problem(error) + ". Curves and figures lack records while it is full");
}

// The reader looks again at the last bytes that it read, so the last block stays.
void WatchLog::free_before(std::int64_t offset) {
  check_room();
  if (offset - freed_ < 2 * log_block_bytes) return;
  freed_ = (offset / log_block_bytes - 1) * log_block_bytes;
#ifdef FALLOC_FL_PUNCH_HOLE
  ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, freed_);
#endif
}

}  // namespace stepmeter::cli
