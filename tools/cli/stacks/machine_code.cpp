#include "stacks/machine_code.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "vocabulary.hpp"

namespace stepmeter::cli {

namespace {

unsigned byte_before_end(std::string_view code, std::size_t distance) {
  return distance <= code.size() ? static_cast<unsigned char>(code[code.size() - distance]) : 0U;
}

}  // namespace

// It is ff, and then a byte with 2 in its middle bits.
bool ends_with_indirect_call(std::string_view code) {
  constexpr std::array<std::size_t, 5> lengths{2, 3, 4, 6, 7};
  return std::any_of(lengths.begin(), lengths.end(), [&](std::size_t length) {
    return byte_before_end(code, length) == 0xff &&
           (byte_before_end(code, length - 1) & 0x38U) == 0x10;
  });
}

bool ends_with_call(std::string_view code) {
  return byte_before_end(code, 5) == 0xe8 || ends_with_indirect_call(code);
}

std::optional<std::uint64_t> bytes_of_locals(std::string_view code) {
  constexpr std::string_view set_frame_pointer = "\x48\x89\xe5";  // mov %rsp, %rbp
  constexpr std::string_view align = "\x48\x83\xe4";              // and $N, %rsp
  constexpr std::string_view lower_a_little = "\x48\x83\xec";     // sub $N, %rsp
  constexpr std::string_view lower_by_128 = "\x48\x83\xc4\x80";   // add $-128, %rsp
  constexpr std::string_view lower_a_lot = "\x48\x81\xec";        // sub $NNNN, %rsp
  // Compilers mix other instructions into a prologue, and probe a large frame page by page.
  constexpr std::size_t longest_prologue = 96;
  constexpr std::uint32_t page = 4096;
  const std::size_t start = code.substr(0, 256).find(set_frame_pointer);
  if (start == std::string_view::npos) return std::nullopt;
  std::uint64_t bytes = 0;
  for (code = code.substr(start, longest_prologue); code.size() >= 4; code.remove_prefix(1)) {
    if (starts_with(code, align)) return std::nullopt;
    if (starts_with(code, lower_a_little)) return bytes + static_cast<unsigned char>(code[3]);
    if (starts_with(code, lower_by_128)) return bytes + 128;
    if (!starts_with(code, lower_a_lot) || code.size() < 7) continue;
    std::uint32_t more = 0;
    std::memcpy(&more, &code[3], sizeof more);
    bytes += more;
    if (more != page) break;
  }
  return bytes;
}

}  // namespace stepmeter::cli
