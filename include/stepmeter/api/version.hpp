// The library's version, its inline namespace, and hints for the compiler.
#pragma once

#define STEPMETER_VERSION "0.1.0"

// Two versions in one program never share a symbol.
#define STEPMETER_NAMESPACE_BEGIN \
  namespace stepmeter {           \
  inline namespace v0_1_0 {
#define STEPMETER_NAMESPACE_END \
  }                             \
  }

#if defined(__GNUC__)
#define STEPMETER_HOT __attribute__((always_inline))
#define STEPMETER_COLD __attribute__((noinline))
#define STEPMETER_RARELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
#else
#define STEPMETER_HOT
#define STEPMETER_COLD
#define STEPMETER_RARELY(condition) (condition)
#endif
