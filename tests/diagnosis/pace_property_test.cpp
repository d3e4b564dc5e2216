// Whatever its shape, a great loss of time has a finding, and a steady rate has none.
#include <random>

#include "stepmeter/diagnosis/pace_rules.hpp"
#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

/// Each step takes 10 ms times its factor, and with `counts_work` has as many times the tokens.
std::string findings_for(const std::vector<double>& factors, std::int64_t log_every,
                         bool counts_work = false) {
  Rig rig;
  rig.options.quiet = "unoptimised_build,cpu_contended,cpu_throttled,logs_too_often";
  rig.options.sinks.clear();
  rig.options.log_every = log_every;
  rig.open();
  for (const double factor : factors) {
    auto step = rig.meter.step(32);
    rig.wait(std::chrono::duration_cast<Duration>(factor * 10ms));
    if (counts_work) step.count("tokens", 1000 * factor);
  }
  std::string text;
  for (const stepmeter::Finding& finding : rig.meter.finish().findings)
    text += finding.id + ": " + finding.message + '\n';
  return text;
}

}  // namespace

TEST_CASE("a loss of 15% in one stretch or in many has a finding, unless the work grew as much") {
  std::mt19937 random(24);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 150; ++trial) {
    const std::int64_t log_every = std::array{1, 10, 25}[random() % 3];
    const double noise = between(0, 0.3);
    std::vector<double> factors(1500);
    for (double& factor : factors) factor = between(1 - noise, 1 + noise);
    INFO("trial ", trial);
    CHECK(findings_for(factors, log_every) == "");

    const auto stretches = static_cast<std::size_t>(std::pow(12, between(0, 1)));
    const auto length =
        static_cast<std::size_t>(std::pow(1200.0 / static_cast<double>(stretches), between(0, 1)));
    const double lost_share = between(0.15, trial % 2 == 0 ? 0.16 : 0.7);
    const double more =
        lost_share / (1 - lost_share) * 1500 / static_cast<double>(stretches * length);
    const std::size_t room = 1500 / stretches;
    for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
      const std::size_t begin =
          stretch * room + (trial % 3 == 0 ? room - length : random() % (room - length));
      for (std::size_t at = begin; at < begin + length; ++at) factors[at] += more;
    }
    CHECK_MESSAGE(!findings_for(factors, log_every).empty(), stretches, " of ", length, " steps, ",
                  more);
    CHECK(findings_for(factors, log_every, true) == "");
  }
}

TEST_CASE("a slow end is told with its first step, whatever its length") {
  for (const std::size_t length : {140U, 200U, 280U, 700U}) {
    std::vector<double> factors(1500 - length, 1);
    factors.resize(1500, 10);
    const std::string findings = findings_for(factors, 10);
    CHECK_HAS(findings, "slowing_down: after step " + std::to_string(1500 - length) +
                            " the run gets slower, until the same work takes 10.0 times");
    CHECK(occurrences(findings, "\n") == 1);
  }
}

TEST_CASE("a slow stretch in the middle is told with its steps") {
  std::vector<double> factors(1000, 1);
  std::fill_n(factors.begin() + 300, 250, 2);
  CHECK_HAS(findings_for(factors, 10),
            "slow_stretches: 20.0% of the time is lost in steps that are slower than usual, most "
            "of all in the 250 up to step 550, which take 2.0 times");
}

TEST_CASE_FIXTURE(Rig, "larger batches at the same rate are no stalls") {
  options.quiet = "unoptimised_build";
  open();
  steps(190, 32, 32ms);
  steps(10, 512, 512ms);
  CHECK(finish().findings.empty());
}

TEST_CASE_FIXTURE(Rig, "the time left follows the recent pace") {
  options.total_steps = 30'000;
  open();
  steps(1300, 32, 200ms);
  steps(200, 32, 2s);
  CHECK(meter.last_interval().time_left_ns == 57'000'000 * ms);
}

TEST_CASE("loader workers are advised only where a CPU is idle") {
  const auto state_with = [](std::int64_t cpu_ns, std::int64_t cpu_wait_ns) {
    stepmeter::Run run;
    run.context.usable_cpus = 2;
    stepmeter::Summary summary;
    summary.resources = stepmeter::Resources();
    summary.resources->period_ns = 1000;
    summary.resources->cpu_ns = cpu_ns;
    summary.resources->cpu_wait_ns = cpu_wait_ns;
    return std::string(stepmeter::detail::state_of_cpus(run, summary));
  };
  CHECK(state_with(1200, 0) == "idle");
  CHECK(state_with(1700, 0) == "busy");
  CHECK(state_with(500, 500) == "busy");
}
