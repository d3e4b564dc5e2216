// What the measured rate alone cannot show, and may leave a verdict open.
#pragma once

#include "compare/comparison.hpp"

namespace stepmeter::cli {

/// Makes the comparison `inconclusive` for each reason why its decision cannot stand as it is.
void take_second_looks(Comparison& comparison, const Gate& gate);

/// The change in CPU time per sample; empty unless every run has that.
std::optional<double> cpu_change_of(const Comparison& comparison);

/// The change in the metric with the wait for a CPU left in.
double wall_change_of(const JobList& base, const JobList& next, const Corrections& corrections);

/// What a change would be without one of the bounds on the wait for a CPU.
double change_without_wait(double change, const JobList& base, const JobList& next,
                           const Corrections& corrections, double HostWait::*bound);

}  // namespace stepmeter::cli
