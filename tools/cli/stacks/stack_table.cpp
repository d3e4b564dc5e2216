#include "stacks/stack_table.hpp"

namespace stepmeter::cli {

const Stack* StackTable::entry_for(Stack stack) {
  // Functions that call each other in turn can make any number of stacks.
  constexpr std::size_t most_stacks = 100'000;
  std::vector<std::uint64_t> calls;
  for (const Frame& frame : stack) {
    calls.push_back(reinterpret_cast<std::uintptr_t>(frame.function));
    if (&frame != stack.data()) calls.push_back(frame.address);
  }
  const std::uint64_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(calls.data()), calls.size() * sizeof calls[0]});
  if (entries_.size() == most_stacks && entries_.count(hash) == 0) return nullptr;
  Entry& entry = entries_[hash];
  // Boyer-Moore majority vote.
  const std::uint64_t address = stack[0].address;
  if (entry.stack.empty()) entry.stack = std::move(stack);
  if (entry.votes == 0) entry.stack[0].address = address;
  entry.votes += entry.stack[0].address == address ? 1 : -1;
  return &entry.stack;
}

}  // namespace stepmeter::cli
