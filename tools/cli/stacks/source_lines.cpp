#include "stacks/source_lines.hpp"

#ifdef STEPMETER_HAS_LIBDW

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "vocabulary.hpp"

namespace stepmeter::cli {
namespace {

struct Line {
  const char* file;
  Dwarf_Word number;

  [[nodiscard]] bool is_foreign() const {
    return starts_with(file, "/usr/include") || starts_with(file, "/usr/lib") ||
           contains(file, "/include/c++/") || contains(file, "include/stepmeter/");
  }
};

/// Clang writes no table of each unit's addresses, so there the units are asked in turn.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  const Libdw& dw = libdw();
  const auto has_address = [&](Dwarf_Die* unit) {
    return dw.dwarf_haspc(unit, address - bias) > 0;
  };
  Dwarf_Die* unit = dw.dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && has_address(unit)) return unit;
  unit = dw.dwfl_module_nextcu(module, nullptr, &bias);
  while (unit != nullptr && !has_address(unit)) unit = dw.dwfl_module_nextcu(module, unit, &bias);
  return unit;
}

void leave_inlined_headers(Dwarf_Die* unit, Dwarf_Addr address, Line& line) {
  using Owned = std::unique_ptr<Dwarf_Die, decltype(&std::free)>;
  const Libdw& dw = libdw();
  Dwarf_Files* files = nullptr;
  Dwarf_Die* scopes = nullptr;
  if (dw.dwarf_getsrcfiles(unit, &files, nullptr) != 0 ||
      dw.dwarf_getscopes(unit, address, &scopes) <= 0)
    return;
  const Owned innermost(scopes, std::free);
  const int count = dw.dwarf_getscopes_die(innermost.get(), &scopes);
  const Owned callers(count > 0 ? scopes : nullptr, std::free);
  for (int at = 0; at < count && line.is_foreign(); ++at) {
    const auto read = [&](unsigned name, Dwarf_Word& value) {
      Dwarf_Attribute attribute;
      return dw.dwarf_formudata(dw.dwarf_attr(&scopes[at], name, &attribute), &value) == 0;
    };
    Dwarf_Word file = 0;
    Dwarf_Word number = 0;
    if (dw.dwarf_tag(&scopes[at]) != DW_TAG_inlined_subroutine || !read(DW_AT_call_file, file) ||
        !read(DW_AT_call_line, number))
      continue;
    if (const char* name = dw.dwarf_filesrc(files, file, nullptr, nullptr)) line = {name, number};
  }
}

}  // namespace

std::string source_line(Dwfl_Module* module, Dwarf_Addr address) {
  const Libdw& dw = libdw();
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = unit_at(module, address, bias);
  Dwarf_Line* entry = unit != nullptr ? dw.dwarf_getsrc_die(unit, address - bias) : nullptr;
  const char* file = entry != nullptr ? dw.dwarf_linesrc(entry, nullptr, nullptr) : nullptr;
  int number = 0;
  if (file == nullptr || dw.dwarf_lineno(entry, &number) != 0) return "";
  Line line{file, static_cast<Dwarf_Word>(number)};
  if (line.is_foreign()) leave_inlined_headers(unit, address - bias, line);
  return fmt::format("{}:{}", std::filesystem::path(line.file).filename().string(), line.number);
}

}  // namespace stepmeter::cli

#endif
