// Turns symbols into the names that a person knows, and tells the user's code from the rest.
#pragma once

#include <string>
#include <string_view>

#include "stacks/stack.hpp"

namespace stepmeter::cli {

/// Demangled, and without its return type, parameters and template arguments. A compiler's clone of
/// a function, such as an OpenMP region or a cold part, has that function's name. A lambda that
/// was inlined into the library's function that calls it, as in a thread, has the lambda's name.
std::string short_name(const std::string& symbol);

/// For a short name. Templates of the standard library or of LibTorch are in the user's files too.
CodeOwner owner_of_name(std::string_view name);

/// A runtime is one wherever it is installed.
CodeOwner owner_of_file(const std::string& path);

}  // namespace stepmeter::cli
