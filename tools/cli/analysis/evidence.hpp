// What a verdict needs before any statistics: runs that finished their work, and are alike.
#pragma once

#include "analysis/gate.hpp"

namespace stepmeter::cli {

/// Each reason why the sides can give no verdict. Empty if they can.
Strings doubts_about(const Side& base, const Side& next, const Gate& gate);

/// Empty unless the job aborted most of its steps. Some trainers do so by design, and then
/// `usual_share` is alike.
std::string aborts_too_many(const Job& job, double usual_share);

/// What besides the program may have decided the verdict. Neither side is empty.
Strings other_causes(const Side& base, const Side& next);

/// What the runs call their samples.
std::string unit_of(const Side& base, const Side& next);

}  // namespace stepmeter::cli
