#include "stacks/unwinder.hpp"

#include <algorithm>
#include <cstring>

#include "stacks/machine_code.hpp"

namespace stepmeter::cli {
namespace {

using preload::frame_pointer;
using preload::program_counter;
using preload::stack_pointer;

constexpr std::int32_t word = sizeof(std::uint64_t);

/// The next two are for a function that no table describes. This one keeps a frame pointer.
UnwindRule rule_by_frame_pointer() {
  UnwindRule rule{{frame_pointer, false, 2 * word}, {ValueRule::frame_address, true, -word}, {}};
  rule.kept[1] = {ValueRule::frame_address, true, -2 * word};
  return rule;
}

/// This one has so many bytes on the stack. If it has any, it may have changed the frame pointer.
UnwindRule rule_by_size(std::int32_t bytes) {
  UnwindRule rule{
      {stack_pointer, false, bytes + word}, {ValueRule::frame_address, true, -word}, {}};
  if (bytes == 0) rule.kept[1] = {frame_pointer};
  return rule;
}

/// Owns the registers of the frame that has been reached.
class Walk {
 public:
  Walk(const ThreadState& state, AddressSpace& space)
      : registers_(state.registers),
        copy_(state.stack),
        copy_start_(registers_[stack_pointer].value_or(0) - preload::red_zone),
        space_(space) {}

  Stack to_the_end() && {
    constexpr int deepest = 1000;
    const CodeFile::Place in_no_file{&unknown_code, 0, {}};
    Stack stack;
    std::uint64_t address = registers_[program_counter].value_or(0);
    space_.catch_up(address);
    for (int depth = 0; depth < deepest; ++depth) {
      const std::optional<AddressSpace::Code> code = space_.code_at(address);
      if (!code) break;
      const CodeFile::Place& place =
          code->file != nullptr ? code->file->place_at(code->address) : in_no_file;
      if (stack.empty() || stack.back().function != place.function)
        stack.push_back({place.function, code->address});
      if (place.rule && place.rule->return_address.base == ValueRule::unknown) return stack;
      if (!go_to_caller(place, code->address, depth == 0)) break;
      address = registers_[program_counter].value_or(0) - 1;
    }
    stack.push_back({stack.empty() ? &unknown_code : &unknown_callers});
    return stack;
  }

 private:
  [[nodiscard]] std::optional<std::uint64_t> word_at(std::uint64_t address) const {
    const std::uint64_t place = address - copy_start_;
    if (place > copy_.size() || copy_.size() - place < word) return std::nullopt;
    std::uint64_t value = 0;
    std::memcpy(&value, &copy_[place], word);
    return value;
  }

  [[nodiscard]] std::optional<std::uint64_t> value_by(
      const ValueRule& rule, std::optional<std::uint64_t> frame_address = std::nullopt) const {
    if (rule.base >= ValueRule::unknown) return std::nullopt;
    const auto base = rule.base == ValueRule::frame_address ? frame_address : registers_[rule.base];
    if (!base) return std::nullopt;
    const std::uint64_t value = *base + static_cast<std::uint64_t>(rule.offset);
    return rule.is_stored ? word_at(value) : value;
  }

  /// The code before the address that is stored there.
  std::string_view code_before(std::uint64_t slot) {
    const auto code = space_.code_at(word_at(slot).value_or(0));
    if (!code || code->file == nullptr) return {};
    return code->file->elf().bytes_at(code->address - longest_call).substr(0, longest_call);
  }

  /// Code that was made at run time, such as a kernel of oneDNN, is called through a pointer, and
  /// keeps little on the stack.
  UnwindRule rule_without_table(const CodeFile::Place& place, bool is_innermost) {
    constexpr std::int32_t largest_frame = 1024;
    const std::uint64_t top = registers_[stack_pointer].value_or(0);
    if (is_innermost && ends_with_call(code_before(top))) return rule_by_size(0);
    for (std::int32_t bytes = 0; place.function == &unknown_code && bytes < largest_frame;
         bytes += word) {
      if (ends_with_indirect_call(code_before(top + static_cast<std::uint64_t>(bytes))))
        return rule_by_size(bytes);
    }
    return rule_by_frame_pointer();
  }

  /// The kernel does not show a sleeping thread's frame pointer, but the prologue tells how far
  /// above the stack pointer it is. To try other slots would often find the frames of past calls.
  std::optional<std::uint64_t> frame_pointer_of(const CodeFile::Place& place,
                                                std::uint64_t address) {
    const auto locals = bytes_of_locals(place.function->file->elf()
                                            .bytes_at(place.function_start)
                                            .substr(0, address - place.function_start));
    if (!locals || !place.rule) return std::nullopt;
    std::int32_t saved = 0;
    for (const ValueRule& kept : place.rule->kept) saved = std::max(saved, -kept.offset - 2 * word);
    const std::uint64_t found =
        registers_[stack_pointer].value_or(0) + *locals + static_cast<std::uint64_t>(saved);
    // A seventh or eighth argument is pushed for the call.
    for (const std::uint64_t pointer : {found, found + std::uint64_t{2} * word}) {
      if (ends_with_call(code_before(pointer + word))) return pointer;
    }
    return std::nullopt;
  }

  bool go_to_caller(const CodeFile::Place& place, std::uint64_t address, bool is_innermost) {
    const std::uint64_t top = registers_[stack_pointer].value_or(0);
    const UnwindRule rule = place.rule ? *place.rule : rule_without_table(place, is_innermost);
    if (place.rule && rule.frame_address.base == frame_pointer && !registers_[frame_pointer])
      registers_[frame_pointer] = frame_pointer_of(place, address);
    const std::optional<std::uint64_t> frame_address = value_by(rule.frame_address);
    if (frame_address.value_or(0) < top) return false;
    Registers callers;
    for (std::size_t at = 0; at < kept_registers.size(); ++at)
      callers[kept_registers[at]] = value_by(rule.kept[at], frame_address);
    callers[stack_pointer] = frame_address;
    callers[program_counter] = value_by(rule.return_address, frame_address);
    registers_ = callers;
    return callers[program_counter].has_value();
  }

  Registers registers_;
  std::string_view copy_;
  std::uint64_t copy_start_;
  AddressSpace& space_;
};

}  // namespace

Stack unwind(const ThreadState& state, AddressSpace& space) {
  return Walk(state, space).to_the_end();
}

}  // namespace stepmeter::cli
