#include "watch/hang_stacks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "process/process_tree.hpp"
#include "process/processes.hpp"
#include "stacks/charging.hpp"
#include "stacks/tracer.hpp"
#include "stacks/unwinder.hpp"
#include "stepmeter/basics/escape.hpp"
#include "watch/alarms.hpp"

namespace stepmeter::cli {
namespace {

struct Gathered {
  LiveMeters meters;
  std::size_t threads = 0;
  bool has_own_code = false;
  bool has_main_thread = false;
  bool has_suspect = false;

  [[nodiscard]] auto weight() const {
    return std::tuple(has_own_code || has_main_thread, has_suspect, has_main_thread, threads);
  }
};

/// Each with the meter of its rank. The suspects' come first, as not all may fit.
std::vector<std::pair<std::int64_t, LiveMeter*>> processes_of(const LiveJob& job) {
  constexpr std::size_t most_processes = 64;
  LiveMeters meters = job.suspects;
  meters.insert(meters.end(), job.meters.begin(), job.meters.end());
  std::vector<std::pair<std::int64_t, LiveMeter*>> processes;
  std::set<std::int64_t> seen;
  for (LiveMeter* meter : meters) {
    if (!meter->was_seen_alive || meter->has_ended() || seen.size() >= most_processes ||
        !seen.insert(meter->pid).second)
      continue;
    processes.emplace_back(meter->pid, meter);
    for (const pid_t child : descendants_of(static_cast<pid_t>(meter->pid))) {
      const auto is_rank = [&](const LiveMeter* each) { return each->pid == child; };
      if (seen.size() < most_processes && std::none_of(meters.begin(), meters.end(), is_rank) &&
          seen.insert(child).second)
        processes.emplace_back(child, meter);
    }
  }
  return processes;
}

/// What lies deeper in a runtime changes from moment to moment, and would keep equal threads apart.
/// A thread that is in runtimes alone shows all its frames but those of libc.
std::vector<StackLine> shown_lines(
    const Stack& stack, const Charge& charge,
    std::map<std::pair<const Function*, std::uint64_t>, std::string>& locations) {
  std::vector<StackLine> lines;
  if (charge.frames.empty()) {
    for (const Frame& frame : stack) {
      const std::string& name = frame.function->label();
      if (lines.empty() ||
          (name != lines.back().function && frame.function->file_name.rfind("libc.so", 0) != 0))
        lines.push_back({name, ""});
    }
    return lines;
  }
  if (!charge.callee.empty()) lines.push_back({charge.callee, ""});
  for (const Frame& frame : charge.frames) {
    const auto [location, is_new] = locations.try_emplace({frame.function, frame.address});
    if (is_new) location->second = line_of(frame);
    lines.push_back({frame.function->name, location->second});
  }
  if (stack.back().function == &unknown_callers) lines.push_back({unknown_callers.label(), ""});
  return lines;
}

struct ThreadStack {
  LiveMeter* meter;
  bool is_main_thread;
  Stack stack;
};

/// A thread that sleeps is not stopped. `refusal` gets the errno value if the system refuses.
void add_stacks(std::vector<ThreadStack>& stacks, std::int64_t pid, LiveMeter* meter,
                CodeFiles& files, int& refusal) {
  if (runs_own_program(pid)) return;
  AddressSpace space(pid, files);
  for (const std::int64_t thread : threads_of(pid)) {
    ThreadReader reader(pid, thread);
    std::optional<ThreadState> state = reader.state_if_asleep();
    if (!state) state = state_by_stopping(thread, reader, refusal);
    if (state) stacks.push_back({meter, thread == pid, unwind(*state, space)});
  }
}

}  // namespace

HangStacks stacks_of(const LiveJob& job) {
  HangStacks stacks{job.name(), {}, ""};
  const auto processes = processes_of(job);
  if (processes.empty()) return stacks;
  stacks.problem = why_no_stacks();
  if (!stacks.problem.empty()) return stacks;
  CodeFiles files;
  std::vector<ThreadStack> threads;
  int refusal = 0;
  for (const auto& [pid, meter] : processes) add_stacks(threads, pid, meter, files, refusal);
  files.name_functions();
  if (refusal != 0)
    stacks.problem = "functions cannot be named, as " + ptrace_refusal_text(refusal);
  std::map<std::vector<StackLine>, Gathered> by_lines;
  std::map<std::pair<const Function*, std::uint64_t>, std::string> locations;
  for (const auto& [meter, is_main_thread, stack] : threads) {
    const Charge charge = charge_of(stack, CodeOwner::library);
    Gathered& group = by_lines[shown_lines(stack, charge, locations)];
    if (std::count(group.meters.begin(), group.meters.end(), meter) == 0)
      group.meters.push_back(meter);
    ++group.threads;
    group.has_own_code = std::any_of(stack.begin(), stack.end(), [](const Frame& frame) {
      return frame.function->owner == CodeOwner::user;
    });
    group.has_main_thread = group.has_main_thread || is_main_thread;
    group.has_suspect = group.has_suspect || job.suspects_rank(*meter);
    if (stacks.problem.empty() && group.has_own_code && !charge.stripped_file.empty())
      stacks.problem = stripped_file_problem(charge.stripped_file);
  }
  std::vector<std::pair<std::vector<StackLine>, Gathered>> sorted(by_lines.begin(), by_lines.end());
  std::stable_sort(sorted.begin(), sorted.end(), [](const auto& left, const auto& right) {
    return left.second.weight() > right.second.weight();
  });
  for (auto& [lines, gathered] : sorted) {
    LiveMeters& meters = gathered.meters;
    std::sort(meters.begin(), meters.end(), [](const LiveMeter* left, const LiveMeter* right) {
      return left->run.rank < right->run.rank;
    });
    StackGroup& group = stacks.groups.emplace_back();
    group.lines = std::move(lines);
    for (const LiveMeter* meter : meters) group.ranks.push_back(meter->run.rank);
    if (meters[0]->run.world_size > 1) group.ranks_text = ranks_text(meters);
    group.threads = gathered.threads;
  }
  return stacks;
}

Strings lines_of(const HangStacks& stacks) {
  constexpr std::size_t most_groups = 20;
  Strings lines;
  for (std::size_t at = 0; at < std::min(stacks.groups.size(), most_groups); ++at) {
    const StackGroup& group = stacks.groups[at];
    lines.push_back(fmt::format("  {}{}:", group.ranks_text.empty() ? "" : group.ranks_text + ", ",
                                counted(group.threads, "thread")));
    for (const StackLine& line : group.lines)
      lines.push_back(detail::printable("      " + line.function +
                                        (line.location.empty() ? "" : "  " + line.location)));
  }
  if (stacks.groups.size() > most_groups)
    lines.push_back(fmt::format("  and {}, which --json has",
                                counted(stacks.groups.size() - most_groups, "more stack")));
  if (!stacks.problem.empty()) lines.push_back("  " + detail::printable(stacks.problem));
  return lines;
}

void add_json(Json& list, const HangStacks& stacks) {
  for (const StackGroup& group : stacks.groups) {
    Json frames = Json::array();
    for (const StackLine& line : group.lines)
      frames.push_back({{"function", line.function}, {"location", text_or_null(line.location)}});
    list.push_back({{"name", stacks.job},
                    {"ranks", group.ranks},
                    {"threads", group.threads},
                    {"frames", std::move(frames)}});
  }
}

}  // namespace stepmeter::cli
