// The process that runs a program and holds a meter on its behalf.
#pragma once

#include "vocabulary.hpp"

namespace stepmeter::cli {

/// `arguments` are the words of `RelayOptions`, and then the program's. The relay ends as the
/// program did, with its exit code or by its signal.
int run_relay(const Strings& arguments);

}  // namespace stepmeter::cli
