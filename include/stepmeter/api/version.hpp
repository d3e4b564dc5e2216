// The library's version, its inline namespace, and hints for the compiler.
#pragma once

#define STEPMETER_VERSION "0.4.0"

// Two minor releases in one program never share a symbol. A patch release keeps every layout.
#define STEPMETER_NAMESPACE_BEGIN \
  namespace stepmeter {           \
  inline namespace v0_4 {
#define STEPMETER_NAMESPACE_END \
  }                             \
  }

// HOT is on the way of every step. RARE is kept out of that way. COLD runs a few times in a run,
// and is compiled for size, which is also quicker to compile.
#if defined(__GNUC__)
#define STEPMETER_HOT __attribute__((always_inline))
#define STEPMETER_RARE __attribute__((noinline))
#define STEPMETER_COLD __attribute__((cold))
#define STEPMETER_RARELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
#else
#define STEPMETER_HOT
#define STEPMETER_RARE
#define STEPMETER_COLD
#define STEPMETER_RARELY(condition) (condition)
#endif
