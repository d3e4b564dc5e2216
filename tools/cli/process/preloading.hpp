// Has a program load our library beside its own.
#pragma once

#include <string>

#include "process/child.hpp"

namespace stepmeter::cli {

/// Why that cannot be done, with the remedy; empty if it can.
std::string why_no_preloading();

/// With the library added to what the user preloads.
Invocation preloading(Invocation invocation);

}  // namespace stepmeter::cli
