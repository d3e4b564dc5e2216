#include "ab/common_functions.hpp"

#include <algorithm>

#include "stepmeter/diagnosis/runtimes.hpp"

namespace stepmeter::cli {
namespace {

/// A function's name, and whether it is an OpenMP region. A region has the name of the function
/// that starts it, and stays in a build that inlines that function.
using FunctionKey = std::pair<std::string, bool>;

FunctionKey key_of(const Frame& frame, const Stack& stack) {
  const auto is_called_by_openmp = [&](const Frame& callee, const Frame& caller) {
    return callee.function == frame.function &&
           !detail::openmp_name(caller.function->file_name).empty();
  };
  return {frame.function->name,
          std::adjacent_find(stack.begin(), stack.end(), is_called_by_openmp) != stack.end()};
}

void add_sample(std::map<CommonFunction, FunctionParts>& functions, const Charge& charge,
                const std::set<FunctionKey>& in_other_build, std::size_t side, std::size_t run,
                const SamplePlace& place, const SampledTime& time) {
  const std::vector<Frame>& frames = charge.frames;
  const auto common = std::find_if(frames.begin(), frames.end(), [&](const Frame& frame) {
    return in_other_build.count(key_of(frame, *place.stack)) != 0;
  });
  const bool is_innermost = common == frames.begin();
  const std::string name = is_innermost             ? charge.name
                           : common != frames.end() ? common->function->name
                                                    : "";
  const FunctionPart part{is_innermost ? charge.callee : std::prev(common)->function->name,
                          !is_innermost};
  PairedTime::OfBuild& build = functions[{name, place.kind}][part].builds[side];
  build.by_run[run].add(time);
  build.by_phase[place.phase] += time.seconds;
  build.asleep_seconds += place.is_asleep ? time.seconds : 0;
  if (common != frames.end()) build.in_caller.add(*common, time.seconds);
  if (!is_innermost) build.in_part.add(*std::prev(common), time.seconds);
}

}  // namespace

void PairedTime::add(const PairedTime& more) {
  for (const std::size_t side : {0U, 1U}) {
    const OfBuild& other = more.builds[side];
    OfBuild& build = builds[side];
    for (const auto& [run, time] : other.by_run) build.by_run[run].add(time);
    for (const auto& [phase, seconds] : other.by_phase) build.by_phase[phase] += seconds;
    build.asleep_seconds += other.asleep_seconds;
    build.in_caller.add(other.in_caller);
  }
}

std::map<CommonFunction, FunctionParts> by_common_function(
    const Both<std::vector<StackSamples>>& runs) {
  Both<StackSamples> all;
  for (const std::size_t side : {0U, 1U}) {
    for (const StackSamples& run : runs[side]) all[side].add(run);
  }
  const Charging charging({all.data(), &all[1]});
  std::map<const Stack*, Charge> charges;
  Both<std::set<FunctionKey>> seen;
  for (const std::size_t side : {0U, 1U}) {
    for (const auto& [place, time] : all[side].times) {
      const Charge& charge = charges[place.stack] = charging.of(*place.stack);
      for (const Frame& frame : charge.frames) seen[side].insert(key_of(frame, *place.stack));
    }
  }
  std::map<CommonFunction, FunctionParts> functions;
  for (const std::size_t side : {0U, 1U}) {
    for (std::size_t run = 0; run < runs[side].size(); ++run) {
      for (const auto& [place, time] : runs[side][run].times)
        add_sample(functions, charges[place.stack], seen[1 - side], side, run, place, time);
    }
  }
  return functions;
}

}  // namespace stepmeter::cli
