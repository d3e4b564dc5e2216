// Gives runs their findings, by the library's rules.
#pragma once

#include "model/job.hpp"

namespace stepmeter::cli {

/// For one rank, or a text log. A killed run has none until now.
void add_findings(Job& job);

/// Drops those that STEPMETER_QUIET names in the command's own environment.
void silence_findings(Job& job);

}  // namespace stepmeter::cli
