// Knows the processes, such as srun, ssh and docker, whose trainer is no descendant of theirs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "vocabulary.hpp"

namespace stepmeter::cli {

/// Its name, if the process is such a launcher.
std::optional<std::string> remote_launcher_name(std::int64_t pid);

/// Each value that a process's environment or command line gives to a variable, up to a space.
Strings values_given_to(std::int64_t pid, const std::string& variable);

/// Whether it has a socket besides its standard streams, and so could be a launcher of another
/// name.
bool holds_socket(std::int64_t pid);

}  // namespace stepmeter::cli
