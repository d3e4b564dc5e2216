// How the relay asks a program for its lines at once.
#pragma once

namespace stepmeter::preload {

/// The inode of the pipe from which the relay reads the program's stdout.
constexpr const char* line_pipe_variable = "STEPMETER_LINE_PIPE";

}  // namespace stepmeter::preload
