// A profile as the tables of `profile --stacks`.
#pragma once

#include "output/document.hpp"
#include "stacks/sampler.hpp"

namespace stepmeter::cli {

/// A function's part of the steps, or of the slow ones.
struct FunctionRow {
  std::string phase;  ///< As in `SamplePlace`.
  bool in_other_thread = false;
  std::string name;
  std::string callee = {};
  std::string location = {};
  double seconds = 0;                         ///< Per step; of slow steps, what they lost in all.
  double share = 0;                           ///< Of step time.
  std::vector<std::int64_t> slow_steps = {};  ///< Those that lost most time in it, slowest first.
};

struct ProfileResult {
  std::string name;
  std::int64_t steps = 0;
  std::int64_t samples = 0;
  double step_seconds = 0;             ///< The mean.
  std::vector<FunctionRow> functions;  ///< Largest first, as are the next.
  std::vector<FunctionRow> in_slow_steps;
  SamplingCost cost;
};

/// `profile` has samples.
ProfileResult result_of(const std::string& name, const Profile& profile, SamplingCost cost);

Document document_of(const ProfileResult& result);
std::string profile_json(const ProfileResult& result);
/// A line for each stack, as flame-graph viewers read it. Its number counts `period_seconds`.
std::string folded_text(const Profile& profile, double period_seconds);

}  // namespace stepmeter::cli
