// A finding names the part of the step that the time went to.
#include <random>
#include <set>
#include <stepmeter/diagnosis/finding_ids.hpp>
#include <stepmeter/prose/finding_text.hpp>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

using Findings = std::vector<stepmeter::Finding>;
/// The milliseconds that a part takes in a step.
using Times = std::function<double(const std::string& part, int step)>;

const Strings step_parts{"outside",     "reader",         "phase:forward",
                         "gap",         "phase:backward", "phase:backward/reduce",
                         "phase:update"};

/// An epoch has 50 steps.
Findings findings_with(int steps, std::int64_t log_every, const Times& times) {
  Rig rig;
  rig.options.quiet = "unoptimised_build,cpu_contended,cpu_throttled,logs_too_often,memory_growing";
  rig.options.sinks.clear();
  rig.options.log_every = log_every;
  rig.open();
  for (int number = 1; number <= steps; ++number) {
    const auto pass = [&](const char* part) {
      rig.wait(std::chrono::duration_cast<Duration>(times(part, number) * 1ms));
    };
    pass("outside");
    rig.meter.epoch((number - 1) / 50);
    pass("reader");
    const auto step = rig.meter.step(32);
    if (const auto phase = rig.meter.phase("forward"); true) pass("phase:forward");
    pass("gap");
    if (const auto phase = rig.meter.phase("backward"); true) {
      pass("phase:backward");
      const auto inner = rig.meter.phase("reduce");
      pass("phase:backward/reduce");
    }
    const auto phase = rig.meter.phase("update");
    pass("phase:update");
  }
  return rig.meter.finish().findings;
}

double usual_time(const std::string& part) {
  return part == "outside" ? 0 : part == "gap" || part == "reader" ? 2 : 9;
}

std::string text_of(const Findings& findings) {
  std::string text;
  for (const auto& finding : findings) text += finding.id + ": " + finding.message + '\n';
  return text;
}

/// For each step, its share of the lost time. `id` becomes that of the finding.
std::vector<double> loss_of_shape(int shape, int steps, std::mt19937& random, std::string& id) {
  const int length = steps / 10 + static_cast<int>(random() % static_cast<unsigned>(steps / 3));
  const int begin = steps / 10 + static_cast<int>(random() % static_cast<unsigned>(steps / 3));
  std::vector<double> weights;
  double sum = 0;
  for (int at = 0; at < steps; ++at) {
    const std::array<double, 4> by_shape{
        std::max(at - begin + 0.0, 0.0), at >= begin && at < begin + length ? 1.0 : 0,
        random() % 40 == 0 ? 1.0 : 0, at >= steps - length ? 1.0 : 0};
    sum += weights.emplace_back(by_shape.at(static_cast<std::size_t>(shape)));
  }
  for (double& weight : weights) weight /= sum;
  id = shape == 1 ? "slow_stretches" : shape == 2 ? "stalls" : "slowing_down";
  return weights;
}

}  // namespace

TEST_CASE("a loss of 20% in any part and of any shape gets one finding, which names that part") {
  std::mt19937 random(33);
  int named = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const int steps = 500 + 50 * static_cast<int>(random() % 15);
    const std::string& culprit = step_parts[random() % step_parts.size()];
    std::string id;
    const std::vector<double> shares = loss_of_shape(trial % 4, steps, random, id);
    const double noise = std::uniform_real_distribution(0.0, 0.4)(random);
    const Findings findings = findings_with(
        steps, std::array{1, 10, 25}[random() % 3], [&](const std::string& part, int step) {
          const double usual =
              usual_time(part) * std::uniform_real_distribution(1 - noise, 1 + noise)(random);
          if (part != culprit) return usual;
          if (part == "outside") return step % 50 == 1 ? 10.0 * 55 : 0;
          return usual + 10 * steps * shares[static_cast<std::size_t>(step - 1)];
        });
    const bool is_right =
        findings.size() == 1 &&
        (culprit == "outside" ? findings[0].id == "time_outside_steps"
                              : findings[0].id == id && findings[0].names.count("part") != 0 &&
                                    findings[0].names.at("part") == culprit);
    named += is_right ? 1 : 0;
    WARN_MESSAGE(is_right, id, " in ", culprit, ": ", text_of(findings));
  }
  CHECK(named >= 190);
}

TEST_CASE("a phase that grows sevenfold is named with its times, and the host is not blamed") {
  const std::string text = text_of(findings_with(800, 10, [](const std::string& part, int step) {
    return part == "phase:update" ? (step > 400 ? 70 : 10) : usual_time(part);
  }));
  CHECK(text ==
        "slowing_down: after step 400 the run gets slower, until the same work takes 2.5 times as "
        "long. That loses 42.3% of the time. The time went to the phase update, which goes from "
        "10.00 ms to 70.00 ms a step. Look there for work that grows, or that only those steps "
        "do. 'stepmeter profile --stacks --steps 701:801 -- COMMAND' names the function\n");
}

TEST_CASE("where all parts slow down alike, the largest is not blamed") {
  const std::string text = text_of(findings_with(800, 10, [](const std::string& part, int step) {
    return (part == "phase:update" ? 100 : usual_time(part)) * (step > 400 ? 2 : 1);
  }));
  CHECK_HAS(text, "the rest of the step is slower too. Look for other work on the host");
}

TEST_CASE("two parts that lose time at once are both named") {
  const std::string text = text_of(findings_with(800, 10, [](const std::string& part, int step) {
    const bool is_slow = step > 400 && (part == "reader" || part == "phase:update");
    return usual_time(part) + (!is_slow ? 0 : part == "reader" ? 20 : 25);
  }));
  CHECK_HAS(text,
            "went to the phase update, which goes from 9.000 ms to 34.00 ms a step. Much of "
            "it also went to the reader");
}

TEST_CASE_FIXTURE(Rig, "batches that grow under a fixed cost for each step lose no time") {
  options.quiet = "unoptimised_build,cpu_contended,cpu_throttled";
  open();
  for (int number = 0; number < 1500; ++number) {
    const int samples = 4 + number / 25;
    step(samples, 10ms + samples * 500us);
  }
  CHECK(text_of(finish().findings) == "");
}

TEST_CASE("a slow start, stalls and a slow end in one run each get their own part") {
  const Findings findings = findings_with(1000, 10, [](const std::string& part, int step) {
    if (part == "phase:forward" && step <= 30) return 200.0;
    if (part == "reader" && step % 100 == 55) return 2000.0;
    return part == "phase:update" && step > 700 ? 70 : usual_time(part);
  });
  std::string parts;
  for (const auto& finding : findings) parts += finding.id + ' ' + finding.names.at("part") + ", ";
  CHECK(parts == "warmup_too_short phase:forward, stalls reader, slowing_down phase:update, ");
}

TEST_CASE(
    "time between the steps is a finding, and time before the first or after the last is none") {
  const auto outside = [](int first, int last) {
    return text_of(findings_with(200, 10, [=](const std::string& part, int step) {
      const bool is_long = part == "outside" && step % 50 == 1 && step >= first && step <= last;
      return is_long ? 1600 : usual_time(part);
    }));
  };
  CHECK_HAS(outside(2, 200), "time_outside_steps: 37.5% of the time");
  CHECK_HAS(outside(2, 200), "meter.pause(), and loading in meter.reading()");
  CHECK(outside(1, 1).empty());
  Rig rig;
  rig.open();
  rig.steps(15, 1, 10ms);
  rig.wait(10s);
  rig.meter.epoch(2);
  CHECK(rig.finish().findings.empty());
}

TEST_CASE("every id has words, and all words have an id") {
  Strings worded{"bad_setting", "misuse", "device_not_awaited"};  // These are warnings.
  for (const auto& clause : stepmeter::detail::finding_clauses) {
    for (const std::string_view id : stepmeter::detail::split(clause.ids, ' '))
      worded.emplace_back(id);
  }
  const auto& ids = stepmeter::detail::finding_ids;
  CHECK(std::set<std::string>(worded.begin(), worded.end()) ==
        std::set<std::string>(ids.begin(), ids.end()));
}
