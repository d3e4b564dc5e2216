// Files in TMPDIR, and what is said when it has no room for them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace stepmeter::cli {

std::string temporary_folder();

/// Names the folder, the error and the remedy.
std::string temporary_folder_problem(std::error_code error);

/// A new file in TMPDIR that only this user can open: its descriptor and its path. Throws if it
/// cannot be made.
std::pair<int, std::string> make_temporary_file();

/// All of `bytes`. Past `ulimit -f` it fails, and raises no signal.
std::error_code write_at(int descriptor, std::uint64_t offset, std::string_view bytes);

/// Owns a file in TMPDIR that has no name, and so goes with this process.
class ScratchFile {
 public:
  /// Throws if it cannot be made.
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_ = -1;
};

}  // namespace stepmeter::cli
