// Work that differs from step to step, and the time that is left.
#include <cmath>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

TEST_CASE_FIXTURE(Rig, "a step's own FLOPs replace those of its samples") {
  options.flops_per_sample = 10;
  options.peak_flops = 1000;
  options.log_every = 2;
  open();
  step(5, 1s);
  for (const bool discarded : {false, true}) {
    auto scope = meter.step(5);
    scope.flops(100), scope.flops(300.0);
    wait(1s);
    if (discarded) scope.discard();
  }
  step(15, 1s);
  const stepmeter::Summary summary = finish();
  CHECK(summary.flops == 50.0 + 400 + 150);
  CHECK(summary.flops_per_second == 200.0);
  CHECK(summary.mfu == 0.2);
}

TEST_CASE_FIXTURE(Rig, "FLOPs that are no amount are left out, with a warning") {
  open();
  meter.step(1).flops(NAN);
  meter.step(1).flops(-1);
  const stepmeter::Summary summary = finish();
  CHECK(!summary.flops);
  CHECK(summary.findings.at(0).id == "misuse");
}

TEST_CASE_FIXTURE(Rig, "total_steps gives the time left after a resume, and stops nothing") {
  options.first_step = 101;
  options.warmup_steps = 10;
  options.total_steps = 130;
  open();
  steps(10, 1, 60s);
  CHECK(!meter.last_interval().time_left_ns);
  {
    const auto pause = meter.pause("save");
    wait(5s);
  }
  steps(10, 1, 1s);
  CHECK(meter.last_interval().time_left_ns == 15'000 * ms);
  steps(20, 1, 1s);
  CHECK(meter.last_interval().time_left_ns == 0);
  CHECK(!meter.done());
}

TEST_CASE("the text log shows the time left until the nearer of total_steps and max_steps") {
  const auto train = [] {
    Rig rig;
    rig.options.text = "stdout";
    rig.open();
    rig.steps(10, 1, 61s);
  };
  CHECK_HAS(in_child(train, {{"STEPMETER_TOTAL_STEPS", "80"}}).out,
            "step 10, time_left: 1:11:10, ");
  CHECK_HAS(in_child(train, {{"STEPMETER_TOTAL_STEPS", "80"}, {"STEPMETER_MAX_STEPS", "11"}}).out,
            "time_left: 0:01:01, ");
}

TEST_CASE_FIXTURE(Rig, "setting up is no part of the pace") {
  options.total_steps = 14;
  open();
  wait(600s);
  meter.epoch(1);
  steps(10, 1, 1s);
  CHECK(meter.last_interval().time_left_ns == 4000 * ms);
}
