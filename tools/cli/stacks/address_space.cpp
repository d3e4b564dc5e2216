#include "stacks/address_space.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include <fstream>
#include <sstream>

#include "stepmeter/api/manual_clock.hpp"

namespace stepmeter::cli {
namespace {

/// A line of /proc/PID/maps.
struct MapsLine {
  explicit MapsLine(const std::string& line) {
    constexpr std::string_view deleted = " (deleted)";
    std::istringstream fields(line);
    char dash = 0;
    fields >> std::hex >> begin >> dash >> end >> rights >> offset >> device >> std::dec >> inode;
    std::getline(fields >> std::ws, path);
    is_deleted =
        path.size() > deleted.size() && path.substr(path.size() - deleted.size()) == deleted;
    if (is_deleted) path.resize(path.size() - deleted.size());
  }

  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string rights;
  std::string device;
  std::string path;
  bool is_deleted = false;
};

/// The kernel's code in each process, which is also in ours.
int open_vdso([[maybe_unused]] std::size_t size) {
#ifdef __linux__
  const int file = ::memfd_create("vdso", MFD_CLOEXEC);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (::write(file, reinterpret_cast<const void*>(::getauxval(AT_SYSINFO_EHDR)), size) > 0)
    return file;
  ::close(file);
#endif
  return -1;
}

/// The path may lead to another file: in another mount namespace, or since a new build.
int open_mapped(std::int64_t pid, const MapsLine& line) {
  const std::string process = fmt::format("/proc/{}/", pid);
  const std::string as_it_sees_it = process + "root" + line.path;
  for (const std::string& path :
       {as_it_sees_it, line.path, process + "exe",
        fmt::format("{}map_files/{:x}-{:x}", process, line.begin, line.end)}) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || status.st_ino != line.inode) continue;
    if (!S_ISREG(status.st_mode)) return -1;
    if (const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) return file;
  }
  // On an overlay, as in a container, one file can have two numbers.
  return line.is_deleted ? -1 : ::open(as_it_sees_it.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

}  // namespace

std::optional<AddressSpace::Code> AddressSpace::code_at(std::uint64_t address) {
  const auto found = mappings_.upper_bound(address);
  if (found == mappings_.end() || address < found->second.begin) return std::nullopt;
  const Mapping& mapping = found->second;
  if (mapping.file == nullptr) return Code();
  const std::uint64_t offset = address - mapping.begin + mapping.offset;
  for (const ElfFile::Segment& segment : mapping.file->elf().segments()) {
    if (segment.is_code && offset - segment.offset < segment.bytes.size())
      return Code{mapping.file, segment.range.begin + offset - segment.offset};
  }
  return Code{mapping.file, 0};
}

void AddressSpace::catch_up(std::uint64_t address) {
  const std::int64_t now_ns = detail::steady_ns();
  if (now_ns - listed_ns_ < 1'000'000'000 && code_at(address)) return;
  listed_ns_ = now_ns;
  std::map<std::uint64_t, Mapping> mappings;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid_));
  for (std::string text; std::getline(maps, text);) {
    if (text.substr(text.find(' ') + 3, 1) != "x") continue;
    const MapsLine line(text);
    Mapping& mapping = mappings[line.end] = {line.begin, line.offset};
    if (line.path == "[vdso]") {
      mapping.file =
          &files_.file_of(line.path, line.path, [&] { return open_vdso(line.end - line.begin); });
    } else if (line.inode != 0) {
      mapping.file = &files_.file_of(fmt::format("{} {}", line.device, line.inode), line.path,
                                     [&] { return open_mapped(pid_, line); });
    }
  }
  if (!mappings.empty()) mappings_ = std::move(mappings);
}

}  // namespace stepmeter::cli
