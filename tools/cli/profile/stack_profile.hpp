// `profile --stacks`: runs a program, and says which functions take its time.
#pragma once

#include "profile/profiler.hpp"

namespace stepmeter::cli {

struct StackProfileOptions {
  std::string name;  ///< Of the meter; empty for the one that trains.
  double samples_per_second = 250;
  RelayOptions relay;
  bool json = false;
  bool markdown = false;
};

/// Returns the program's exit code, unless that is 0 and there is no result.
int profile_stacks(const ProfileRequest& request, const StackProfileOptions& options);

}  // namespace stepmeter::cli
