#include "stacks/charging.hpp"

#include <algorithm>

#include "stacks/code_file.hpp"

namespace stepmeter::cli {
namespace {

/// Of the frames before `end`: the outermost one that has a name, or else the outermost's file.
std::string callee_in(const Stack& stack, Stack::const_iterator end) {
  const auto named = std::find_if(std::make_reverse_iterator(end), stack.rend(),
                                  [](const Frame& frame) { return !frame.function->name.empty(); });
  if (named == stack.rend()) return end == stack.begin() ? "" : std::prev(end)->function->file_name;
  return starts_with(named->function->name, "stepmeter") ? "stepmeter" : named->function->name;
}

}  // namespace

Charge charge_of(const Stack& stack, CodeOwner depth) {
  const auto is_own = [&](const Frame& frame) { return frame.function->owner <= depth; };
  Charge charge;
  for (const Frame& frame : stack) {
    if (!is_own(frame)) continue;
    if (!frame.function->name.empty()) {
      charge.frames.push_back(frame);
    } else if (charge.frames.empty() && &frame != stack.data()) {
      charge.stripped_file = frame.function->file_name;
    }
  }
  if (charge.frames.empty() && depth == CodeOwner::user)
    return charge_of(stack, CodeOwner::library);
  const auto innermost = std::find_if(stack.begin(), stack.end(), is_own);
  if (innermost == stack.end()) {
    // Each runtime calls the C library, whose name would not say which it was.
    const auto runtime = std::find_if(
        stack.begin(), std::prev(stack.end()),
        [](const Frame& frame) { return !starts_with(frame.function->file_name, "libc.so"); });
    return {{}, runtime->function->file_name, stack[0].function->name, ""};
  }
  charge.name =
      charge.frames.empty() ? innermost->function->file_name : charge.frames[0].function->name;
  charge.callee = callee_in(stack, innermost);
  return charge;
}

Charging::Charging(const std::vector<const StackSamples*>& builds) {
  for (const StackSamples* samples : builds) {
    std::map<std::string, double> by_callee;
    for (const auto& [place, time] : samples->times) {
      if (place.kind == TimeKind::step)
        by_callee[charge_of(*place.stack, CodeOwner::user).callee] += time.seconds;
    }
    const std::string largest = largest_in(by_callee);
    if (!largest.empty() && 2 * by_callee[largest] > samples->total_of(TimeKind::step).seconds)
      large_calls_.insert(largest);
  }
}

Charge Charging::of(const Stack& stack) const {
  Charge charge = charge_of(stack, CodeOwner::user);
  return large_calls_.count(charge.callee) != 0 ? charge_of(stack, CodeOwner::library) : charge;
}

void HottestFrame::add(const HottestFrame& more) {
  for (const auto& [place, seconds] : more.seconds_) seconds_[place] += seconds;
}

Frame HottestFrame::frame() const {
  const auto [function, address] = largest_in(seconds_);
  return {function, address};
}

std::string HottestFrame::line() const { return seconds_.empty() ? "" : line_of(frame()); }

std::string stripped_file_problem(const std::string& file) {
  return fmt::format(
      "functions of '{}' have no names, as it is stripped. Link it without -s, or install its "
      "debug "
      "symbols",
      file);
}

}  // namespace stepmeter::cli
