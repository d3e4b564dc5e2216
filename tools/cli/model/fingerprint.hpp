// A short name for a text.
#pragma once

#include <string>
#include <string_view>

namespace stepmeter::cli {

/// The same text always gives the same 16 hexadecimal digits.
std::string fingerprint_of(std::string_view text);

}  // namespace stepmeter::cli
