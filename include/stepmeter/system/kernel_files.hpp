// Reads the small text files of /proc and /sys.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "stepmeter/basics/text.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Holds 4 KiB of a file, with no allocation; nothing if there is no such file.
class KernelFile {
 public:
  /// From the first line that begins with `first`, however long the lines before it are.
  STEPMETER_RARE explicit KernelFile(const char* path, std::string_view first = "") noexcept {
    std::FILE* file = std::fopen(path, "r");
    if (file == nullptr) return;
    while (size_ == 0 && std::fgets(buffer_.data(), int{room}, file) != nullptr) {
      const std::string_view line = buffer_.data();
      if (starts_with(line, first)) size_ = line.size();
    }
    size_ += std::fread(&buffer_[size_], 1, room - size_, file);
    std::fclose(file);
  }

  [[nodiscard]] std::string_view text() const noexcept { return {buffer_.data(), size_}; }

 private:
  static constexpr std::size_t room = 4096;

  std::array<char, room> buffer_;
  std::size_t size_ = 0;
};

/// The first MiB, which holds the status of a process in as many groups as Linux allows. It is
/// empty if there is no such file.
STEPMETER_COLD inline std::string read_start(const std::string& path) {
  std::string text;
  std::FILE* file = std::fopen(path.c_str(), "r");
  if (file == nullptr) return text;
  std::array<char, 4096> block;
  do {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file));
  } while (std::feof(file) == 0 && std::ferror(file) == 0 && text.size() < std::size_t{1} << 20U);
  std::fclose(file);
  return text;
}

/// The whole number that follows the first `key`.
STEPMETER_RARE inline std::optional<std::int64_t> number_after(std::string_view text,
                                                               std::string_view key) noexcept {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(text.substr(at + key.size()));
  return parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
}

}  // namespace detail
STEPMETER_NAMESPACE_END
