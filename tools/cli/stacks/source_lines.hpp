// Finds the line of the user's source that an address belongs to.
#pragma once

#include <string>

#include "stacks/libdw.hpp"

#ifdef STEPMETER_HAS_LIBDW

namespace stepmeter::cli {

/// Such as `layer.c:120`; empty without debug information. Code that was inlined from another file
/// has the line of its call.
std::string source_line(Dwfl_Module* module, Dwarf_Addr address);

}  // namespace stepmeter::cli

#endif
