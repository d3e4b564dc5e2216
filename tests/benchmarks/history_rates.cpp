// How often `history` raises a false alarm and finds a true change, by kind of noise.
#include <cstdio>

#include "support/history_simulation.hpp"

namespace {

/// Prints a row, and returns whether it meets the targets.
bool measure(const char* name, const test::Noise& noise) {
  const test::NoisyHistories histories{noise, 1000};
  const double flat = histories.false_alarms();
  const double small = histories.found({{80, 0.95}});
  const double fresh = histories.found({{117, 0.8}});
  const double repaired = histories.found({{50, 0.9}, {80, 1 / 0.9}});
  std::printf("%-15s %9.1f%% %7.1f%% %16.1f%% %14.1f%% %9.1f%%\n", name, 100 * flat, 100 * small,
              100 * fresh, 100 * repaired, 100 * histories.found_drift(-0.1));
  return flat <= 0.02 && small >= 0.85 && fresh >= 0.90 && repaired >= 0.85;
}

}  // namespace

int main() {
  std::puts("noise           flat: alarm  5% step  20%, three points  10% and repair  10% drift");
  const bool met = measure("heavy tails", test::heavy_tails);
  std::puts("  its targets         2.0%    85.0%             90.0%           85.0%");
  measure("skewed", test::skewed);
  measure("two modes", test::two_modes);
  measure("autocorrelated", test::autocorrelated);
  return met ? 0 : 1;
}
