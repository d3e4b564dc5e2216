// The functions of elfutils' libdw that we use. It is loaded when stacks are wanted, so the command
// runs without it.
#pragma once

#if defined(__linux__) && defined(__x86_64__) && __has_include(<elfutils/libdwfl.h>)
#define STEPMETER_HAS_LIBDW

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

namespace stepmeter::cli {

/// Each function is null if the library cannot be loaded.
struct Libdw {
  void* library = ::dlopen("libdw.so.1", RTLD_NOW);
  bool is_whole = library != nullptr;

  template <class Pointer>
  Pointer find(const char* name) {
    void* symbol = is_whole ? ::dlsym(library, name) : nullptr;
    is_whole = symbol != nullptr;
    return reinterpret_cast<Pointer>(symbol);
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): its argument is a name.
#define STEPMETER_FUNCTION(name) decltype(&::name) name = find<decltype(&::name)>(#name)
  STEPMETER_FUNCTION(dwfl_begin);
  STEPMETER_FUNCTION(dwfl_end);
  STEPMETER_FUNCTION(dwfl_report_elf);
  STEPMETER_FUNCTION(dwfl_report_end);
  STEPMETER_FUNCTION(dwfl_build_id_find_debuginfo);
  STEPMETER_FUNCTION(dwfl_module_getelf);
  STEPMETER_FUNCTION(dwfl_module_eh_cfi);
  STEPMETER_FUNCTION(dwfl_module_getsymtab);
  STEPMETER_FUNCTION(dwfl_module_getsym_info);
  STEPMETER_FUNCTION(dwfl_module_nextcu);
  STEPMETER_FUNCTION(dwfl_module_addrdie);
  STEPMETER_FUNCTION(dwarf_cfi_addrframe);
  STEPMETER_FUNCTION(dwarf_frame_cfa);
  STEPMETER_FUNCTION(dwarf_frame_register);
  STEPMETER_FUNCTION(dwarf_haspc);
  STEPMETER_FUNCTION(dwarf_getsrc_die);
  STEPMETER_FUNCTION(dwarf_linesrc);
  STEPMETER_FUNCTION(dwarf_lineno);
  STEPMETER_FUNCTION(dwarf_getscopes);
  STEPMETER_FUNCTION(dwarf_getscopes_die);
  STEPMETER_FUNCTION(dwarf_tag);
  STEPMETER_FUNCTION(dwarf_attr);
  STEPMETER_FUNCTION(dwarf_formudata);
  STEPMETER_FUNCTION(dwarf_getsrcfiles);
  STEPMETER_FUNCTION(dwarf_filesrc);
  STEPMETER_FUNCTION(elf_rawfile);
  STEPMETER_FUNCTION(gelf_getphdr);
#undef STEPMETER_FUNCTION
};

inline const Libdw& libdw() {
  static const Libdw loaded;
  return loaded;
}

}  // namespace stepmeter::cli

#endif
