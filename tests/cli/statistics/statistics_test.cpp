#include <doctest/doctest.h>

#include "support/gate_simulation.hpp"

TEST_CASE("with 2% noise and five runs a side, the gate is seldom wrong") {
  using stepmeter::cli::Verdict;
  CHECK(test::simulate_gate(5, 0.02, 0, 5000)[Verdict::regression] <= 0.01);
  CHECK(test::simulate_gate(5, 0.02, 0.10, 5000)[Verdict::regression] >= 0.99);
}

TEST_CASE("whole pairs and turns that feed one range seldom stop on the wrong side") {
  CHECK(test::simulate_whole_then_turns(0.01, 0.01, 0.05, 200).stopped_wrongly <= 0.05);
  CHECK(test::simulate_whole_then_turns(0.15, 0.01, 0, 200).missed <= 0.05);
}

TEST_CASE("looking after every pair, ab is still wrong in under 5% of trials") {
  using stepmeter::cli::Verdict;
  CHECK(test::simulate_pairs(0.01, 0.0201, 0.02, 300)[Verdict::pass] <= 0.05);
  CHECK(test::simulate_pairs(0.05, 0, 0.001, 300)[Verdict::regression] <= 0.05);
  CHECK(test::simulate_pairs(0.01, 0.03, 0.01, 300)[Verdict::regression] >= 0.95);
}
