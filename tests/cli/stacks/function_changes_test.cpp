// Which functions are blamed for a slowdown, on made-up samples.
#include "ab/function_changes.hpp"

#include <random>

#include "cli/stacks/made_up_stacks.hpp"
#include "support/process.hpp"

namespace {

namespace cli = stepmeter::cli;

/// Milliseconds in each step, by the stack under `main`. One that starts with `wait` sleeps, and
/// one that starts with `load` is in another thread.
using Costs = std::map<std::string, double>;

bool is_in_loader(const std::string& name) { return name.rfind("load", 0) == 0; }

double step_seconds_of(const Costs& costs) {
  double sum = 0;
  for (const auto& [name, ms] : costs) sum += is_in_loader(name) ? 0 : ms / 1000;
  return sum;
}

/// Eight runs of four seconds, with a sample in every 4 ms.
std::vector<cli::StackSamples> sampled(const Costs& costs, std::mt19937& random) {
  std::vector<cli::StackSamples> runs(8);
  for (cli::StackSamples& run : runs) {
    for (const auto& [name, ms] : costs) {
      const int count = std::poisson_distribution<int>(ms / step_seconds_of(costs))(random);
      const cli::SamplePlace place{
          &test::stack_of("main;" + name), is_in_loader(name) ? "" : "forward",
          is_in_loader(name) ? cli::TimeKind::other_thread : cli::TimeKind::step,
          name.rfind("wait", 0) == 0};
      run.times[place] = {count * 4e-3, count * 16e-6};
    }
  }
  return runs;
}

cli::FunctionChanges changes_of(const Costs& base, const Costs& next, std::mt19937& random) {
  return cli::function_changes({sampled(base, random), sampled(next, random)},
                               {step_seconds_of(base), step_seconds_of(next), 0}, false);
}

std::vector<cli::FunctionChange> blamed(const Costs& base, const Costs& next,
                                        std::mt19937& random) {
  return changes_of(base, next, random).slower;
}

/// As the table shows them, the slower ones first. Nine trials of ten must give just those.
std::string rows_of(const Costs& base, const Costs& next) {
  std::mt19937 random(31);
  std::map<std::string, double> trials_by_rows;
  for (int trial = 0; trial < 200; ++trial) {
    const cli::FunctionChanges changes = changes_of(base, next, random);
    std::string rows;
    for (const auto& row : changes.slower)
      rows += '+' + cli::with_callee(row.name, row.callee) + ' ';
    for (const auto& row : changes.faster)
      rows += '-' + cli::with_callee(row.name, row.callee) + ' ';
    ++trials_by_rows[rows];
  }
  const std::string usual = cli::largest_in(trials_by_rows);
  CHECK(trials_by_rows[usual] >= 180);
  return usual;
}

Costs many_functions() {
  Costs costs{{"dominant", 70}};
  for (int number = 0; number < 30; ++number) costs["small" + std::to_string(number)] = 1;
  return costs;
}

}  // namespace

TEST_CASE("a function that adds 4% is named first, and its range holds the truth") {
  std::mt19937 random(23);
  for (const std::string name : {"dominant", "small7", "added"}) {
    Costs next = many_functions();
    next[name] += 4;
    int first = 0;
    int held = 0;
    for (int trial = 0; trial < 100; ++trial) {
      const auto functions = blamed(many_functions(), next, random);
      if (functions.empty() || functions[0].name != name) continue;
      ++first;
      held += std::abs(functions[0].change_ns - 4e6) <= functions[0].margin_ns ? 1 : 0;
    }
    CHECK(first >= 95);
    CHECK(held >= 88);
  }
}

TEST_CASE("between identical builds, a function is named in under one trial of twenty") {
  std::mt19937 random(23);
  int named = 0;
  for (int trial = 0; trial < 200; ++trial)
    named += blamed(many_functions(), many_functions(), random).empty() ? 0 : 1;
  CHECK(named < 10);
}

TEST_CASE("a loader's function is blamed only beside a longer wait") {
  std::mt19937 random(23);
  const auto awaited = blamed({{"train", 10}, {"wait", 1}, {"load", 11}},
                              {{"train", 10}, {"wait", 4}, {"load", 14}}, random);
  REQUIRE(awaited.size() == 2);
  CHECK(awaited[0].other_thread != awaited[1].other_thread);
  CHECK(awaited[0].phase == awaited[1].phase);
  const auto hidden = blamed({{"train", 10}, {"load", 2}}, {{"train", 11}, {"load", 8}}, random);
  REQUIRE(hidden.size() == 1);
  CHECK(hidden[0].name == "train");
}

TEST_CASE("a function that is renamed, inlined or moved is no change") {
  const Costs base{{"step;old", 40}, {"step", 20}, {"step;kept", 10}, {"bias", 10}};
  CHECK(rows_of(base, {{"step;renamed", 40}, {"step", 20}, {"step;kept", 10}, {"bias", 20}}) ==
        "+bias ");
  CHECK(rows_of(base, {{"step", 60}, {"step;kept", 10}, {"bias", 20}}) == "+bias ");
  CHECK(rows_of(base, {{"step;old", 40}, {"step;split", 20}, {"step;kept", 10}, {"bias", 20}}) ==
        "+bias ");
  CHECK(rows_of(base, {{"old", 40}, {"step", 20}, {"step;kept", 10}, {"bias", 20}}) == "+bias ");
}

TEST_CASE("a function with an OpenMP region is no change where it is inlined") {
  CHECK(rows_of(
            {{"step;rt:GOMP_parallel;region:sum", 30}, {"step;rt:GOMP_parallel", 30}, {"bias", 10}},
            {{"step;sum;rt:GOMP_parallel;region:sum", 30},
             {"step;sum;rt:GOMP_parallel", 30},
             {"bias", 20}}) == "+bias ");
}

TEST_CASE("a new function is the name, unless it has taken the place of something else") {
  const Costs base{{"step;old", 20}, {"step;lib:backward", 30}, {"bias", 30}};
  CHECK(rows_of(base, {{"step;old", 20},
                       {"step;lib:backward", 30},
                       {"bias", 30},
                       {"step;added;lib:item", 10},
                       {"step;added;lib:index", 10}}) == "+added ");
  CHECK(rows_of(base, {{"step;other", 40}, {"step;lib:backward", 30}, {"bias", 30}}) ==
        "+step → other ");
}

TEST_CASE("a row has the time of what it names on both sides, and faster functions are listed") {
  const Costs base{{"step;rt:sgemm", 20}, {"step;rt:memcpy", 20}, {"step", 20}, {"bias", 30}};
  const Costs next{{"step;rt:sgemm", 50}, {"step;rt:memcpy", 40}, {"step", 20}, {"bias", 10}};
  CHECK(rows_of(base, next) == "+step → sgemm +step → memcpy -bias ");
  std::mt19937 random(31);
  const cli::FunctionChange first = blamed(base, next, random).at(0);
  CHECK(first.base_ns.value_or(0) == doctest::Approx(20e6).epsilon(0.1));
  CHECK(first.new_ns.value_or(0) == doctest::Approx(50e6).epsilon(0.1));
}
