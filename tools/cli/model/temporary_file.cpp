#include "model/temporary_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "outcome.hpp"
#include "stepmeter/system/file.hpp"

namespace stepmeter::cli {

std::string temporary_folder() {
  std::error_code no_folder;
  const std::string folder = std::filesystem::temp_directory_path(no_folder);
  return detail::absolute_path(
      no_folder ? detail::Environment::of_process().get("TMPDIR").value_or("/tmp") : folder);
}

std::string temporary_folder_problem(std::error_code error) {
  return fmt::format("cannot write a temporary file in '{}': {}. Set TMPDIR to a folder with room",
                     temporary_folder(), error.message());
}

std::pair<int, std::string> make_temporary_file() {
  std::string path = std::filesystem::path(temporary_folder()) / "stepmeter-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw BadInput(temporary_folder_problem(detail::last_error()));
  return {descriptor, path};
}

std::error_code write_at(int descriptor, std::uint64_t offset, std::string_view bytes) {
  return detail::without_signals([&] {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t written = ::pwrite(descriptor, bytes.data() + done, bytes.size() - done,
                                       static_cast<off_t>(offset + done));
      if (written < 0 && errno != EINTR) return detail::last_error();
      if (written > 0) done += static_cast<std::size_t>(written);
    }
    return std::error_code();
  });
}

ScratchFile::ScratchFile() {
  const auto [descriptor, path] = make_temporary_file();
  ::unlink(path.c_str());
  descriptor_ = descriptor;
}

ScratchFile::~ScratchFile() { ::close(descriptor_); }

}  // namespace stepmeter::cli
