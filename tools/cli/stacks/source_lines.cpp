#include "stacks/source_lines.hpp"

#ifdef STEPMETER_HAS_LIBDW

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "vocabulary.hpp"

namespace stepmeter::cli {
namespace {

struct Line {
  std::string_view file;
  Dwarf_Word number;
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

/// The lines of the calls that were inlined at the address, from the innermost out.
std::vector<Line> inlined_calls(Dwarf_Die* unit, Dwarf_Addr address) {
  using Owned = std::unique_ptr<Dwarf_Die, decltype(&std::free)>;
  const Libdw& dw = libdw();
  Dwarf_Files* files = nullptr;
  Dwarf_Die* scopes = nullptr;
  if (dw.dwarf_getsrcfiles(unit, &files, nullptr) != 0 ||
      dw.dwarf_getscopes(unit, address, &scopes) <= 0)
    return {};
  const Owned innermost(scopes, std::free);
  const int count = dw.dwarf_getscopes_die(innermost.get(), &scopes);
  const Owned callers(count > 0 ? scopes : nullptr, std::free);
  std::vector<Line> calls;
  for (int at = 0; at < count; ++at) {
    const auto read = [&](unsigned name, Dwarf_Word& value) {
      Dwarf_Attribute attribute;
      return dw.dwarf_formudata(dw.dwarf_attr(&scopes[at], name, &attribute), &value) == 0;
    };
    Dwarf_Word file = 0;
    Dwarf_Word number = 0;
    if (dw.dwarf_tag(&scopes[at]) != DW_TAG_inlined_subroutine || !read(DW_AT_call_file, file) ||
        !read(DW_AT_call_line, number))
      continue;
    if (const char* name = dw.dwarf_filesrc(files, file, nullptr, nullptr))
      calls.push_back({name, number});
  }
  return calls;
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
  std::vector<Line> lines = inlined_calls(unit, address - bias);
  lines.insert(lines.begin(), {file, static_cast<Dwarf_Word>(number)});
  // A thread's lambda is inlined into a function of the standard library.
  while (lines.size() > 1 && contains(lines.back().file, "/c++/")) lines.pop_back();
  const Line line = *std::find_if(lines.begin(), lines.end(),
                                  [&](const Line& each) { return each.file == lines.back().file; });
  return fmt::format("{}:{}", std::filesystem::path(line.file).filename().string(), line.number);
}

}  // namespace stepmeter::cli

#endif
