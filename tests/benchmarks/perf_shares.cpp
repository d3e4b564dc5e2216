// Holds the shares in a folded profile against those of `perf`, for the five largest functions.
// Usage: perf script -F ip,sym,dso --no-demangle | perf_shares FOLDED-FILE
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include "stacks/charging.hpp"
#include "stacks/names.hpp"

namespace {

using namespace stepmeter::cli;
using Shares = std::map<std::string, double>;

Shares as_shares(Shares counts) {
  double all = 0;
  for (const auto& count : counts) all += count.second;
  for (auto& count : counts) count.second /= all;
  return counts;
}

/// One function may be both `sched_yield` and `__sched_yield`.
std::string plain(const std::string& name) {
  if (starts_with(name, "perf-")) return unknown_code.label();
  return name.substr(std::min(name.find_first_not_of('_'), name.size()));
}

/// Each sample is an empty line and then its frames, as `ADDRESS SYMBOL (FILE)`.
Shares read_perf() {
  Shares counts;
  bool is_innermost = true;
  for (std::string line; std::getline(std::cin, line);) {
    std::string address;
    std::string symbol;
    std::string file;
    const bool is_frame = static_cast<bool>(std::istringstream(line) >> address >> symbol >> file);
    if (std::exchange(is_innermost, !is_frame) && is_frame) {
      const bool has_name = symbol != "[unknown]" && !contains(symbol, "@plt");
      const std::filesystem::path path = file.substr(1, file.size() - 2);
      ++counts[plain(has_name ? short_name(symbol) : path.filename().string())];
    }
  }
  return as_shares(counts);
}

Shares read_folded(const char* path) {
  Shares counts;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (contains(line, "(asleep)") || starts_with(line, "pause:") || starts_with(line, "outside;"))
      continue;
    const std::size_t name = line.rfind(';') + 1;
    const std::size_t count = line.rfind(' ');
    counts[plain(line.substr(name, count - name))] += std::stod(line.substr(count));
  }
  return as_shares(counts);
}

}  // namespace

int main(int argc, char** argv) {
  constexpr double target = 0.03;
  if (argc != 2) return 2;
  Shares ours = read_folded(argv[1]);
  Shares of_perf = read_perf();
  bool is_met = of_perf.size() >= 5;
  for (int place = 0; place < 5 && !of_perf.empty(); ++place) {
    const auto largest = of_perf.extract(largest_in(of_perf));
    const bool is_near = std::fabs(ours[largest.key()] - largest.mapped()) <= target;
    fmt::print("  {:5.1f}% against perf's {:5.1f}%  {}{}\n", 100 * ours[largest.key()],
               100 * largest.mapped(), largest.key(), is_near ? "" : ": MISSED");
    is_met = is_met && is_near;
  }
  return is_met ? 0 : 1;
}
