// System calls that go past the C library, and so past whatever else wraps its functions.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <type_traits>

namespace stepmeter::preload {

template <class Value>
long as_word(Value value) {
  if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

/// Returns a negative errno value on failure, and leaves `errno` alone.
template <class... Arguments>
long call_kernel(long number, Arguments... arguments) {
  const std::array<long, 6> words{as_word(arguments)...};
  register long fourth __asm__("r10") = words[3];
  register long fifth __asm__("r8") = words[4];
  register long sixth __asm__("r9") = words[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth),
                     "r"(sixth)
                   : "rcx", "r11", "memory");
  return number;
}

}  // namespace stepmeter::preload
