// A parameter type that takes any integer without a sign-conversion warning in the caller's code.
#pragma once

#include <cstdint>
#include <type_traits>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

struct Count {
  template <class T, std::enable_if_t<std::is_convertible_v<const T&, std::int64_t>, int> = 0>
  constexpr Count(const T& count) noexcept : value(static_cast<std::int64_t>(count)) {}

  std::int64_t value;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
