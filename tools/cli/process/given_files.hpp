// The files that a command line names: its program, scripts and settings.
#pragma once

#include <string>

#include "vocabulary.hpp"

namespace stepmeter::cli {

/// Empty unless `name` is an executable file, or one on PATH.
std::string find_program(const std::string& name);

/// Each file that a word or a part of one names, as a path or through PATH: `train.py`,
/// `--config=x.json`, `-cx.json` or `sh -c './train <x.json'`. Then the log that it will write, and
/// `-` for standard input.
Strings files_given_to(const Strings& words);

}  // namespace stepmeter::cli
