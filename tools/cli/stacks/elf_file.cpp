#include "stacks/elf_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <boost/crc.hpp>
#include <cstring>
#include <filesystem>
#include <memory>

#include "stacks/libdw.hpp"
#include "stacks/source_lines.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

std::string_view ElfFile::bytes_at(std::uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (address - segment.range.begin < segment.bytes.size())
      return segment.bytes.substr(address - segment.range.begin);
  }
  return {};
}

// The index has a head of 12 bytes, and then pairs of a function's start and its entry, sorted.
std::optional<std::uint64_t> ElfFile::function_start(std::uint64_t address) const {
  constexpr std::size_t head = 12;
  constexpr std::size_t pair = 8;
  const std::string_view index = bytes_at(function_index_);
  const auto number_at = [&](std::size_t place) {
    std::int32_t number = 0;
    std::memcpy(&number, &index[place], sizeof number);
    return static_cast<std::uint64_t>(number);
  };
  // These are the version and the encodings that all linkers write.
  if (index.size() < head || !starts_with(index, "\x01\x1b\x03\x3b")) return std::nullopt;
  std::optional<std::uint64_t> found;
  for (std::size_t low = 0, high = std::min(number_at(8), (index.size() - head) / pair);
       low < high;) {
    const std::size_t middle = (low + high) / 2;
    const std::uint64_t start = function_index_ + number_at(head + pair * middle);
    start <= address ? (found = start, low = middle + 1) : high = middle;
  }
  return found;
}

#ifdef STEPMETER_HAS_LIBDW

namespace {

bool has_checksum(int file, std::uint32_t checksum) {
  boost::crc_32_type sum;
  std::string block(1 << 16, '\0');
  for (ssize_t count = 0; (count = ::read(file, block.data(), block.size())) > 0;)
    sum.process_bytes(block.data(), static_cast<std::size_t>(count));
  return sum.checksum() == checksum;
}

/// Where GDB looks. libdw's own search may also download files.
int find_debug_file(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                    const char* path, const char* link, GElf_Word checksum, char** found) {
  const int by_build_id =
      libdw().dwfl_build_id_find_debuginfo(module, data, name, base, path, link, checksum, found);
  if (by_build_id >= 0 || link == nullptr) return by_build_id;
  const std::string folder = std::filesystem::path(path).parent_path();
  for (const std::string& place : {folder, folder + "/.debug", "/usr/lib/debug" + folder}) {
    const int file = ::open((place + '/' + link).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file >= 0 && has_checksum(file, checksum)) return file;
    ::close(file);
  }
  return -1;
}

/// Compilers write only these few forms for functions. Others give an unknown value.
ValueRule value_rule(const Dwarf_Op* steps, std::size_t count, bool is_location) {
  ValueRule rule;
  int loads = is_location ? 1 : 0;
  const auto begin_at = [&](Dwarf_Word base, Dwarf_Word offset) {
    rule = {static_cast<std::uint8_t>(std::min<Dwarf_Word>(base, ValueRule::unknown)), false,
            static_cast<std::int32_t>(offset)};
  };
  for (const Dwarf_Op* step = steps; step != steps + count; ++step) {
    if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg16) {
      begin_at(static_cast<Dwarf_Word>(step->atom - DW_OP_breg0), step->number);
      continue;
    }
    switch (step->atom) {
      case DW_OP_bregx: begin_at(step->number, step->number2); break;
      case DW_OP_regx: begin_at(step->number, 0), --loads; break;
      case DW_OP_call_frame_cfa: begin_at(ValueRule::frame_address, 0); break;
      case DW_OP_stack_value: --loads; break;
      case DW_OP_deref: ++loads; break;
      case DW_OP_plus_uconst:
        if (rule.base != ValueRule::frame_address) return {};
        rule.offset = static_cast<std::int32_t>(step->number);
        break;
      default: return {};
    }
  }
  rule.is_stored = loads == 1;
  return loads <= 1 ? rule : ValueRule();
}

/// Empty if the function has no rule for it.
std::optional<ValueRule> register_rule(Dwarf_Frame* frame, int number) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (libdw().dwarf_frame_register(frame, number, room.data(), &steps, &count) != 0 || count == 0)
    return std::nullopt;
  return value_rule(steps, count, true);
}

}  // namespace

std::string why_no_stacks() {
  return libdw().is_whole ? ""
                          : "no functions are named, as libdw.so.1 cannot be loaded. Install "
                            "elfutils' libdw (Debian: libdw1)";
}

ElfFile::ElfFile(const std::string& path, int descriptor) {
  static const Dwfl_Callbacks callbacks{nullptr, find_debug_file, nullptr, nullptr};
  const Libdw& dw = libdw();
  if (descriptor < 0) return;
  session_ = dw.dwfl_begin(&callbacks);
  module_ = dw.dwfl_report_elf(session_, path.c_str(), path.c_str(), descriptor, 0, true);
  dw.dwfl_report_end(session_, nullptr, nullptr);
  if (module_ == nullptr) {
    ::close(descriptor);
    return;
  }
  Dwarf_Addr bias = 0;
  Elf* elf = dw.dwfl_module_getelf(module_, &bias);
  std::size_t size = 0;
  const char* start = dw.elf_rawfile(elf, &size);
  const std::string_view bytes(start, size);
  GElf_Phdr header{};
  for (int at = 0; dw.gelf_getphdr(elf, at, &header) != nullptr; ++at) {
    if (header.p_type == PT_GNU_EH_FRAME) function_index_ = header.p_vaddr;
    if (header.p_type != PT_LOAD || header.p_offset > size) continue;
    segments_.push_back({{header.p_vaddr, header.p_vaddr + header.p_memsz},
                         header.p_offset,
                         bytes.substr(header.p_offset, header.p_filesz),
                         (header.p_flags & PF_X) != 0});
  }
}

ElfFile::~ElfFile() { libdw().dwfl_end(session_); }

std::optional<UnwindRule> ElfFile::rule_at(std::uint64_t address) const {
  const Libdw& dw = libdw();
  Dwarf_Addr bias = 0;
  Dwarf_Frame* frame = nullptr;
  if (dw.dwarf_cfi_addrframe(dw.dwfl_module_eh_cfi(module_, &bias), address, &frame) != 0)
    return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owned(frame, std::free);
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dw.dwarf_frame_cfa(frame, &steps, &count) != 0) return std::nullopt;
  UnwindRule rule{value_rule(steps, count, false),
                  register_rule(frame, preload::program_counter).value_or(ValueRule()),
                  {}};
  for (std::size_t at = 0; at < kept_registers.size(); ++at)
    rule.kept[at] =
        register_rule(frame, kept_registers[at]).value_or(ValueRule{kept_registers[at]});
  return rule.frame_address.base != ValueRule::unknown ? std::optional(rule) : std::nullopt;
}

void ElfFile::each_function(const OnSymbol& on_symbol) const {
  const Libdw& dw = libdw();
  for (int at = 1, count = dw.dwfl_module_getsymtab(module_); at < count; ++at) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* name =
        dw.dwfl_module_getsym_info(module_, at, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
      on_symbol(name, {address, address + symbol.st_size});
  }
}

std::string ElfFile::line_at(std::uint64_t address) const {
  return module_ != nullptr ? source_line(module_, address) : "";
}

#else

std::string why_no_stacks() {
#if defined(__linux__) && defined(__x86_64__)
  return "no functions are named, as this stepmeter was built without libdw. Install libdw-dev, "
         "and build it again";
#else
  return "no functions are named, as that needs Linux on x86-64. Use this system's own profiler or "
         "debugger";
#endif
}

ElfFile::ElfFile(const std::string& /*path*/, int descriptor) { ::close(descriptor); }
ElfFile::~ElfFile() = default;
std::optional<UnwindRule> ElfFile::rule_at(std::uint64_t /*address*/) const { return std::nullopt; }
void ElfFile::each_function(const OnSymbol& /*on_symbol*/) const {}
std::string ElfFile::line_at(std::uint64_t /*address*/) const { return ""; }

#endif

}  // namespace stepmeter::cli
