// What intervals and the summary keep of metrics and pauses.
#include <cmath>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

void take_pause(Rig& rig, const char* name, Duration time, std::optional<double> loss = {}) {
  auto pause = rig.meter.pause(name);
  if (loss) pause.metric("loss", *loss);
  rig.wait(time);
}

void discard_with_loss(Rig& rig, double loss) {
  auto step = rig.meter.step();
  step.metric("loss", loss);
  step.discard();
}

}  // namespace

TEST_CASE_FIXTURE(Rig, "a metric's mean is over all values given in its interval") {
  options.log_every = 2;
  open();
  {
    auto step = meter.step();
    for (const int loss : {4, 3, 2, 7}) step.metric("loss", loss);
  }
  step(0, 0s);
  for (const double loss : {1.0, 2.0, HUGE_VAL, 1.0, 1.5e308, 1.5e308})
    meter.step().metric("loss", loss);
  steps(2, 0, 0s);
  CHECK(seen->intervals.at(0).metric_means.at("loss") == 4);
  CHECK(seen->intervals.at(0).metrics.at("loss") == 7);
  CHECK(seen->intervals.at(1).metric_means.at("loss") == 1.5);
  CHECK(std::isinf(seen->intervals.at(2).metric_means.at("loss")));
  CHECK(seen->intervals.at(3).metric_means.at("loss") == 1.5e308);
  CHECK(seen->intervals.at(4).metric_means.empty());
}

TEST_CASE_FIXTURE(Rig, "a NaN in an interval that completes no step goes into the next") {
  options.log_every = 1;
  open();
  discard_with_loss(*this, 100);
  meter.step().metric("loss", 1);
  discard_with_loss(*this, std::nan(""));
  discard_with_loss(*this, 2);
  meter.step().metric("loss", 3);
  meter.step().metric("loss", 4);
  CHECK(seen->intervals.at(0).metric_means.at("loss") == 1);
  CHECK(std::isnan(seen->intervals.at(1).metrics.at("loss")));
  CHECK(std::isnan(seen->intervals.at(1).metric_means.at("loss")));
  CHECK(seen->intervals.at(2).metric_means.at("loss") == 4);
}

TEST_CASE_FIXTURE(Rig, "an interval has the pauses that ended since the one before") {
  options.log_every = 1;
  open();
  take_pause(*this, "eval", 2ms, 0.5);
  meter.step().discard();
  take_pause(*this, "eval", 3ms, 0.25);
  take_pause(*this, "save", 7ms);
  step(1, 1ms);
  take_pause(*this, "eval", 11ms);
  steps(2, 1, 1ms);
  const auto& first = seen->intervals.at(0).pauses;
  CHECK(first.at("eval").count == 2);
  CHECK(first.at("eval").ns == 5 * ms);
  CHECK(first.at("eval").metrics.at("loss") == 0.25);
  CHECK(first.at("save").ns == 7 * ms);
  const auto& second = seen->intervals.at(1).pauses;
  CHECK(second.size() == 1);
  CHECK(second.at("eval").ns == 11 * ms);
  CHECK(second.at("eval").metrics.empty());
  CHECK(seen->intervals.at(2).pauses.empty());
  CHECK(finish().pauses.at("eval").ns == 16 * ms);
}

TEST_CASE_FIXTURE(Rig, "the summary lists each metric that ever was not finite") {
  bool quiet = true;
  SUBCASE("whatever quiet says") {}
  SUBCASE("and the finding names them") {
    quiet = false;
    options.quiet = "unoptimised_build";
  }
  options.log_every = 1;
  open();
  take_pause(*this, "eval", 1ms, std::nan(""));
  take_pause(*this, "eval", 1ms, 0.5);
  meter.step().metric("sound", 1);
  discard_with_loss(*this, HUGE_VAL);
  const auto summary = finish();
  CHECK(std::isnan(seen->intervals.at(0).pauses.at("eval").metrics.at("loss")));
  CHECK(summary.pauses.at("eval").metrics.at("loss") == 0.5);
  CHECK(summary.not_finite == Strings{"eval/loss", "loss"});
  REQUIRE(summary.findings.size() == (quiet ? 0 : 1));
  if (!quiet) CHECK_HAS(summary.findings[0].message, "eval/loss, loss became NaN");
}

TEST_CASE_FIXTURE(
    Rig, "pauses amid steps reach from the last step of warm-up to the last measured one") {
  std::int64_t expected_ms = 2 + 4 + 8;
  options.warmup_steps = 2;
  SUBCASE("with warm-up") {}
  SUBCASE("with a window across its end") { options.profile = "2:4"; }
  SUBCASE("without") {
    options.warmup_steps = 0;
    expected_ms += 1;
  }
  open();
  take_pause(*this, "eval", 1ms);
  step(1, 1s);
  {
    auto last_of_warmup = meter.step(1);
    const auto pause = meter.pause("save");
    wait(2ms);
    last_of_warmup.end();
    wait(4ms);
  }
  step(1, 1s);
  take_pause(*this, "eval", 8ms);
  step(1, 1s);
  take_pause(*this, "eval", 16ms);
  meter.step().discard();
  take_pause(*this, "eval", 32ms);
  CHECK(finish().paused_amid_steps_ns == expected_ms * ms);
  take_nvtx_calls();
}

TEST_CASE_FIXTURE(Rig, "with no measured step, no pause is amid steps") {
  options.warmup_steps = 1;
  open();
  step(1, 1s);
  take_pause(*this, "eval", 1s);
  CHECK(finish().paused_amid_steps_ns == 0);
}
