#include "log/whole_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "model/temporary_file.hpp"
#include "outcome.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/system/file.hpp"

namespace stepmeter::cli {
namespace {

namespace fs = std::filesystem;

bool has_access_list([[maybe_unused]] const fs::path& file) {
#ifdef __linux__
  return ::getxattr(file.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
#else
  return false;
#endif
}

/// Owns the next version of a file until it is complete, and leaves nothing of it behind.
class Draft {
 public:
  explicit Draft(fs::path file) : file_(std::move(file)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  ~Draft() {
    if (descriptor_ < 0) return;
    ::unlink(name_.c_str());
    ::close(descriptor_);
  }

  /// It lies beside the file, or in TMPDIR if only the file may be written and not its folder.
  std::error_code open() {
    std::error_code left_to_open;
    fs::create_directories(file_.parent_path(), left_to_open);
    if (::stat(file_.c_str(), &old_.emplace()) != 0) {
      old_.reset();
      return open_in(file_.parent_path()) ? std::error_code()
             : errno == ENOENT            ? left_to_open
                                          : detail::last_error();
    }
    if (::access(file_.c_str(), W_OK) != 0) return detail::last_error();
    if (open_in(file_.parent_path())) return {};
    const std::error_code beside = detail::last_error();
    return open_in(temporary_folder()) ? std::error_code() : beside;
  }

  std::error_code add(std::string_view text) {
    return write_at(descriptor_, std::exchange(size_, size_ + text.size()), text);
  }

  /// By a rename, which no reader sees half done. Where that fails, as on a file that is mounted
  /// into a container, or would lose something of the old file, by a copy.
  std::error_code put_in_place() {
    if (::close(::dup(descriptor_)) != 0) return detail::last_error();  // NFS tells only now.
    if (takes_on_old_file()) {
      const std::string unnamed = fmt::format("/proc/self/fd/{}", descriptor_);
      const bool is_named =
          ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) == 0 ||
          detail::file_id(name_.c_str()) != detail::no_file;
      if (is_named && ::rename(name_.c_str(), file_.c_str()) == 0) return {};
    }
    if (size_ == 0) return overwrite_from(file_, 0, "");
    void* bytes = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (bytes == MAP_FAILED) return detail::last_error();
    const std::error_code error = overwrite_from(file_, 0, {static_cast<char*>(bytes), size_});
    ::munmap(bytes, size_);
    return error;
  }

 private:
  /// Where the file system allows, it has no name yet, so that not even a kill leaves it behind.
  bool open_in(const fs::path& folder) {
    name_ = folder / fmt::format(".stepmeter-{}-{}", ::getpid(), detail::steady_ns());
    const mode_t mode = old_ ? 0600 : 0666;
#ifdef O_TMPFILE
    descriptor_ = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
#endif
    if (descriptor_ < 0)
      descriptor_ = ::open(name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    return descriptor_ >= 0;
  }

  /// Gives the draft the old file's owner and permissions. False if it cannot stand in for it.
  bool takes_on_old_file() {
    return !old_ || (old_->st_nlink == 1 && !has_access_list(file_) &&
                     ::fchown(descriptor_, old_->st_uid, old_->st_gid) == 0 &&
                     ::fchmod(descriptor_, old_->st_mode & 07777U) == 0);
  }

  fs::path file_;
  std::optional<struct stat> old_;
  std::string name_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

}  // namespace

std::optional<fs::path> file_behind(const std::string& path) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path file = fs::absolute(path, error);
  for (int links = 0; links < most_links; ++links) {
    file = fs::weakly_canonical(file.parent_path(), error) / file.filename();
    if (error || starts_with(file.native(), "/proc/") || starts_with(file.native(), "/dev/fd/"))
      break;
    const fs::file_type type = fs::symlink_status(file, error).type();
    if (type == fs::file_type::regular || type == fs::file_type::not_found) return file;
    if (type != fs::file_type::symlink) break;
    file = file.parent_path() / fs::read_symlink(file, error);
  }
  return std::nullopt;
}

void replace_file(const std::string& path, const Pieces& produce) {
  const std::optional<fs::path> file = file_behind(path);
  if (!file) {
    detail::File stream;
    check_written(stream.open(path), path);
    return produce([&](const std::string& text) { check_written(stream.write(text), path); });
  }
  Draft draft(*file);
  check_written(draft.open(), path);
  produce([&](const std::string& text) { check_written(draft.add(text), path); });
  check_written(draft.put_in_place(), path);
}

std::error_code overwrite_from(const fs::path& file, std::uint64_t offset, std::string_view bytes) {
  std::error_code absent;
  const std::uint64_t old_size = fs::file_size(file, absent);
  const std::size_t over_old = absent ? 0 : std::min(old_size - offset, bytes.size());
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) return detail::last_error();
  std::error_code error = write_at(descriptor, offset + over_old, bytes.substr(over_old));
  if (!error) error = write_at(descriptor, offset, bytes.substr(0, over_old));
  if (::close(descriptor) != 0 && !error) error = detail::last_error();
  if (!error) {
    fs::resize_file(file, offset + bytes.size(), error);
  } else if (absent) {
    fs::remove(file, absent);
  } else {
    fs::resize_file(file, old_size, absent);
  }
  return error;
}

void check_written(std::error_code error, const std::string& path) {
  if (error) throw BadInput(fmt::format("cannot write '{}': {}", path, error.message()));
}

}  // namespace stepmeter::cli
