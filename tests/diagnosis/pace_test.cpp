#include <cmath>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

/// The findings of 200 steps of 100 samples, as `id: message` lines.
std::string findings_of(const std::function<void(Rig&, int)>& step,
                        const std::function<void(Rig&)>& prepare = {}) {
  Rig rig;
  rig.options.quiet = "unoptimised_build";
  if (prepare) prepare(rig);
  rig.open();
  for (int number = 1; number <= 200; ++number) step(rig, number);
  std::string text;
  for (const stepmeter::Finding& finding : rig.finish().findings)
    text += finding.id + ": " + finding.message + '\n';
  return text;
}

void check_only(const std::string& findings, const char* start) {
  CHECK_MESSAGE(findings.rfind(start, 0) == 0, findings);
  CHECK_MESSAGE(occurrences(findings, "\n") == 1, findings);
}

}  // namespace

TEST_CASE("a healthy run has no findings, though its steps and batches vary") {
  CHECK(findings_of([](Rig& rig, int n) { rig.step(100, 90ms + n * 37 % 20 * 1ms, 5ms); }).empty());
  CHECK(findings_of([](Rig& rig, int n) { rig.step(n, n * 1ms); }).empty());
}

TEST_CASE("a slow reader is named with the most that a perfect one would give") {
  const auto step = [](Rig& rig, int) { rig.step(100, 40ms, 60ms); };
  check_only(findings_of(step), "reader_bound: reading takes 60.0%");
  CHECK_HAS(findings_of(step), "at most 2500 samples/s");
  CHECK(findings_of(step, [](Rig& rig) { rig.options.quiet += ",reader_bound"; }).empty());
  check_only(findings_of(step, [](Rig& rig) { rig.options.quiet += ",reader_bound,slow"; }),
             "bad_setting: STEPMETER_QUIET");
}

TEST_CASE("reads that a busy device hides are not blamed") {
  const auto step = [](Rig& rig, int) { rig.step(100, 1ms, 60ms); };
  CHECK(
      findings_of(step, [](Rig& rig) { rig.options.sync = [&rig] { rig.wait(300ms); }; }).empty());
  check_only(findings_of(step, [](Rig& rig) { rig.options.sync = [&rig] { rig.wait(20ms); }; }),
             "reader_bound");
}

TEST_CASE("stalls, drift and a short warm-up are told apart") {
  check_only(findings_of([](Rig& rig, int n) { rig.step(100, n % 50 == 0 ? 3s : 100ms); }),
             "stalls: 4 of 200 steps");
  check_only(findings_of([](Rig& rig, int n) { rig.step(100, n == 5 ? 9s : 100ms); }),
             "stalls: 1 of 200 steps");
  check_only(findings_of([](Rig& rig, int n) { rig.step(100, 100ms + n * 200us); }),
             "slowing_down");
  const std::string early =
      findings_of([](Rig& rig, int n) { rig.step(100, n <= 20 ? 500ms : 100ms); });
  check_only(early, "warmup_too_short");
  CHECK_HAS(early, "STEPMETER_WARMUP=20");
}

TEST_CASE("a metric that was once not finite is named, as is an unoptimised build") {
  const auto step = [](Rig& rig, int n) {
    rig.meter.step(100).metric("loss", n == 33 ? NAN : 1.0);
  };
  check_only(findings_of(step), "metric_not_finite: loss (by step 40)");
  CHECK_HAS(findings_of(step, [](Rig& rig) { rig.options.quiet = ""; }), "unoptimised_build");
}

TEST_CASE("many aborted steps are a finding, and one at each epoch's end is not") {
  const auto discarding = [](int every, Duration time) {
    return findings_of([=](Rig& rig, int number) {
      auto step = rig.meter.step(100);
      rig.wait(number % every == 0 ? time : 10ms);
      if (number % every == 0) step.discard();
    });
  };
  check_only(
      discarding(2, 0ms),
      "aborted_steps: 100 steps were left by an exception or discarded, against 100 measured");
  check_only(discarding(5, 10ms), "aborted_steps: 40 steps");
  CHECK(discarding(5, 1ms).empty());
  CHECK(discarding(20, 10ms).empty());
}
