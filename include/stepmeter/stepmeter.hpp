// open(), which starts a run. It brings in the runtime, unless STEPMETER_COMPILED is defined.
#pragma once

#include <utility>

#include "stepmeter/api/build.h"
#include "stepmeter/meter.hpp"

#ifndef STEPMETER_COMPILED
#include "stepmeter/runtime.hpp"
#endif

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Defined in implementation.hpp.
STEPMETER_EXPORT Engine* start_compiled_engine(Options&& options, const char* compiler,
                                               bool optimised);

}  // namespace detail

#ifndef STEPMETER_COMPILED
inline namespace STEPMETER_SWITCHES {
#elif STEPMETER_OPTIMISED
inline namespace compiled_optimised1 {
#else
inline namespace compiled_optimised0 {
#endif

/// Starts a run. The `STEPMETER_` variables override `options`; a bad setting warns, never throws.
inline Meter open(Options options = {}) {
  constexpr bool optimised = STEPMETER_OPTIMISED != 0;
#ifdef STEPMETER_COMPILED
  return Meter(detail::start_compiled_engine(std::move(options), STEPMETER_COMPILER, optimised));
#else
  return Meter(
      detail::start_engine(std::move(options), detail::build_with(STEPMETER_COMPILER, optimised)));
#endif
}
}
STEPMETER_NAMESPACE_END
