// The compile-time switches. Only open() depends on them, and they are part of its symbol, so
// source files built in different ways can share a Meter and each still gets the open() it
// compiled.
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

#if defined(__clang__)
#define STEPMETER_COMPILER "clang " __clang_version__
#elif defined(__GNUC__)
#define STEPMETER_COMPILER "gcc " __VERSION__
#else
#define STEPMETER_COMPILER "unknown"
#endif

// MSVC does not tell whether it optimises.
#if defined(__OPTIMIZE__) || (defined(_MSC_VER) && !defined(_DEBUG))
#define STEPMETER_OPTIMISED 1
#else
#define STEPMETER_OPTIMISED 0
#endif

#define STEPMETER_JOIN_(nvtx_on, exceptions_on, optimised_on) \
  nvtx##nvtx_on##_exceptions##exceptions_on##_optimised##optimised_on
#define STEPMETER_JOIN(...) STEPMETER_JOIN_(__VA_ARGS__)
#define STEPMETER_SWITCHES \
  STEPMETER_JOIN(STEPMETER_USES_NVTX, STEPMETER_USES_EXCEPTIONS, STEPMETER_OPTIMISED)
