// The whole runtime, as this source file's switches make it. Programs include stepmeter.hpp or
// implementation.hpp instead.
#pragma once

#ifndef STEPMETER_NVTX
#if __has_include(<nvtx3/nvToolsExt.h>)
#define STEPMETER_NVTX 1
#else
#define STEPMETER_NVTX 0
#endif
#endif

#if STEPMETER_NVTX && !defined(NVTX_DISABLE)
#define STEPMETER_USES_NVTX 1
#else
#define STEPMETER_USES_NVTX 0
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define STEPMETER_USES_EXCEPTIONS 1
#else
#define STEPMETER_USES_EXCEPTIONS 0
#endif

// The switches are part of the name of all that depends on them. So source files that are built in
// different ways can share a Meter, and each still gets the open() that it compiled.
#define STEPMETER_JOIN_(nvtx_on, exceptions_on, optimised_on) \
  nvtx##nvtx_on##_exceptions##exceptions_on##_optimised##optimised_on
#define STEPMETER_JOIN(...) STEPMETER_JOIN_(__VA_ARGS__)
#define STEPMETER_SWITCHES \
  STEPMETER_JOIN(STEPMETER_USES_NVTX, STEPMETER_USES_EXCEPTIONS, STEPMETER_OPTIMISED)

#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "stepmeter/api/build.h"
#include "stepmeter/output/wiring.hpp"

#if STEPMETER_USES_NVTX
#include "stepmeter/profiling/nvtx.hpp"
#endif

STEPMETER_NAMESPACE_BEGIN
namespace detail {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20.
inline namespace STEPMETER_SWITCHES {

inline void guard(void (*call)(void*), void* state, [[maybe_unused]] const char* subject,
                  [[maybe_unused]] Warnings& warnings) {
#if STEPMETER_USES_EXCEPTIONS
  const auto warn = [&](const char* what) {
    try {
      warnings.bad_setting(
          subject,
          std::string("threw an exception (") + what +
              "). Training goes on, but figures or records may be affected; it must not throw");
    } catch (...) {  // Out of memory even for the warning.
    }
  };
  try {
    call(state);
  } catch (const std::exception& error) {
    warn(error.what());
  } catch (...) {
    warn("not a std::exception");
  }
#else
  call(state);
#endif
}

/// The arguments are those of the source file that calls `open`.
inline Build build_with(const char* compiler, std::optional<bool> optimised) {
  Build build{guard, nullptr, compiler, optimised};
#if STEPMETER_USES_NVTX
  build.make_nvtx = []() -> std::shared_ptr<Profiler> { return std::make_shared<NvtxProfiler>(); };
#endif
  return build;
}

}  // namespace STEPMETER_SWITCHES
}  // namespace detail
STEPMETER_NAMESPACE_END
