// The runtime and the C functions. Exactly one C++ source file of a program includes this, if the
// others define STEPMETER_COMPILED or are C. The CMake target stepmeter::compiled is that file.
#pragma once

#include "stepmeter/c/functions.hpp"
#include "stepmeter/runtime.hpp"
#include "stepmeter/stepmeter.hpp"

STEPMETER_NAMESPACE_BEGIN

// NOLINTNEXTLINE(misc-definitions-in-headers): one source file includes it.
detail::Engine* detail::start_compiled_engine(Options&& options, const char* compiler,
                                              bool optimised) {
  return start_engine(std::move(options), build_with(compiler, optimised));
}

STEPMETER_NAMESPACE_END
