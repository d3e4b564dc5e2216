#include "stacks/code_file.hpp"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "stacks/names.hpp"

namespace stepmeter::cli {
namespace {

/// Of the names of one function, that which programs call: `pause`, and not `__libc_pause`.
bool is_plainer(std::string_view name, std::string_view other) {
  return std::pair(name.find_first_not_of('_'), name.size()) <
         std::pair(other.find_first_not_of('_'), other.size());
}

std::uint64_t hash_of(const ElfFile& elf, AddressRange function) {
  constexpr std::uint64_t longest = 1 << 20;
  for (const ElfFile::Segment& segment : elf.segments()) {
    if (!segment.range.holds(function.begin)) continue;
    const AddressRange module{elf.segments().front().range.begin, elf.segments().back().range.end};
    const std::string code(
        elf.bytes_at(function.begin).substr(0, std::min(function.end - function.begin, longest)));
    return code_hash(code, function.begin, module, {module.begin, segment.range.end});
  }
  return 0;
}

}  // namespace

CodeFile::CodeFile(std::string path, int descriptor)
    : path_(std::move(path)), descriptor_(descriptor) {}

CodeFile::~CodeFile() {
  if (!elf_) ::close(descriptor_);
}

const ElfFile& CodeFile::elf() { return elf_ ? *elf_ : elf_.emplace(path_, descriptor_); }

const CodeFile::Place& CodeFile::place_at(std::uint64_t address) {
  const auto [place, is_new] = places_.try_emplace(address);
  if (!is_new) return place->second;
  const std::optional<UnwindRule> rule = elf().rule_at(address);
  const std::uint64_t start = rule ? elf().function_start(address).value_or(address) : address;
  Function& function = functions_[start];
  function.file = this;
  return place->second = {&function, start, rule};
}

void CodeFile::name_functions() {
  if (std::exchange(named_functions_, functions_.size()) == functions_.size()) return;
  std::map<Function*, std::pair<const char*, AddressRange>> symbols;
  elf().each_function([&](const char* name, AddressRange range) {
    for (auto each = functions_.lower_bound(range.begin);
         each != functions_.end() && each->first < range.end; ++each) {
      if (!each->second.file_name.empty()) continue;
      auto& symbol = symbols[&each->second];
      if (symbol.first == nullptr || is_plainer(name, symbol.first)) symbol = {name, range};
    }
  });
  const CodeOwner of_file = owner_of_file(path_);
  for (auto& [start, function] : functions_) {
    if (!function.file_name.empty()) continue;
    function.file_name = std::filesystem::path(path_).filename();
    function.owner = of_file;
    const auto symbol = symbols.find(&function);
    if (symbol == symbols.end()) continue;
    function.name = short_name(symbol->second.first);
    function.owner = std::max(of_file, owner_of_name(function.name));
    if (function.owner != CodeOwner::runtime) function.code = hash_of(elf(), symbol->second.second);
  }
}

CodeFile& CodeFiles::file_of(const std::string& identity, const std::string& path,
                             const std::function<int()>& open) {
  std::unique_ptr<CodeFile>& file = files_[identity];
  if (!file) file = std::make_unique<CodeFile>(path, open());
  return *file;
}

void CodeFiles::name_functions() {
  for (auto& file : files_) file.second->name_functions();
}

std::string line_of(const Frame& frame) {
  CodeFile* file = frame.function->file;
  return file != nullptr ? file->elf().line_at(frame.address) : "";
}

}  // namespace stepmeter::cli
