// libFuzzer's entry point. FUZZ_TARGET names the parser; see the script beside this file.
#include <sys/mman.h>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string target =
      stepmeter::detail::Environment::of_process().get("FUZZ_TARGET").value_or("logs");
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (target == "windows") {
    fuzz::windows(bytes);
  } else if (target == "settings") {
    fuzz::settings(bytes);
  } else if (target == "lines") {
    fuzz::lines(bytes);
  } else if (target == "page") {
    fuzz::page(bytes);
  } else {
    // The readers face the bytes, and so get most of the time.
    const std::size_t use = std::hash<std::string_view>()(bytes) % (3 * fuzz::uses_of_logs);
    fuzz::logs(bytes, path, std::min(use, fuzz::only_read));
  }
  return 0;
}
