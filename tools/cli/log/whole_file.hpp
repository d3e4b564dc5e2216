// Changes a file whole or not at all, even on a full disk.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace stepmeter::cli {

using WritePiece = std::function<void(const std::string&)>;
/// Gives a text that may be too long to hold to its argument, in pieces.
using Pieces = std::function<void(const WritePiece&)>;

/// The regular file that `path` leads to through its links, or would make. Empty for what can only
/// be written to as it is: a device, a pipe, or an open descriptor such as /dev/stdout.
std::optional<std::filesystem::path> file_behind(const std::string& path);

/// Makes missing folders. The file keeps its owner, its permissions and its other names. Throws if
/// it cannot write, and the old file is then as it was.
void replace_file(const std::string& path, const Pieces& produce);

/// Makes `bytes` all that the file has from `offset` on, in place. What makes it longer is written
/// first, so that a lack of room shows before any old byte is lost.
std::error_code overwrite_from(const std::filesystem::path& file, std::uint64_t offset,
                               std::string_view bytes);

/// Throws if there is an error.
void check_written(std::error_code error, const std::string& path);

}  // namespace stepmeter::cli
