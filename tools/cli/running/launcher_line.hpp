// Understands a command line that begins with mpirun or srun.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "outcome.hpp"

namespace stepmeter::cli {

/// Empty unless `name` is an executable file, or one on PATH.
std::string find_program(const std::string& name);

/// The variable that will hold each process's rank. Empty unless the program is a launcher.
std::string rank_variable(const std::string& program);

/// Where each program that the launcher starts is named: one, or several with `:` between them.
/// Throws if that is in doubt.
std::vector<std::size_t> launched_programs(const Strings& words);

}  // namespace stepmeter::cli
