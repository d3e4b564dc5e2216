#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

TEST_CASE("epoch() just before tick() is reported, and after it only labels") {
  for (const bool before : {true, false}) {
    Rig rig;
    rig.open();
    for (int step = 0; step < 6; ++step) {
      rig.wait(100ms);
      if (before) rig.meter.epoch(step / 2);
      const auto scope = rig.meter.tick(100);
      rig.meter.epoch(step / 2);
    }
    const stepmeter::Summary summary = rig.finish();
    std::string ids;
    for (const stepmeter::Finding& finding : summary.findings) ids += finding.id + ' ';
    CHECK(ids == (before ? "misuse time_outside_steps " : ""));
    if (!before) CHECK(summary.ips == 1000.0);
  }
}

TEST_CASE("a pause between ticks first waits for the work that is in flight") {
  Rig rig;
  Duration in_flight = 0s;
  rig.options.log_every = 1;
  rig.options.sync = [&] { rig.wait(std::exchange(in_flight, 0s)); };
  rig.open();
  in_flight = 100ms;
  rig.meter.tick(10);
  in_flight = 100ms;
  rig.meter.pause("checkpoint").end();
  rig.meter.tick(10);
  const stepmeter::Summary summary = rig.finish();
  CHECK(summary.ips == 100.0);
  CHECK(summary.time_ns.paused == 0);
}

TEST_CASE("a pause assigned over an open one is reported, and one merely nested is not") {
  for (const bool assigned : {true, false}) {
    Rig rig;
    rig.open();
    auto pause = rig.meter.pause("eval");
    auto second = rig.meter.pause("checkpoint");
    if (assigned) pause = std::move(second);
    CHECK(rig.finish().findings.size() == (assigned ? 1U : 0U));
  }
}

TEST_CASE("a parent's meter does not end a forked child") {
  Rig rig;
  rig.options.max_steps = 1;
  rig.open();
  const Outcome child = in_child([&] {
    rig.steps(3, 1, 1ms);
    std::puts("went on");
  });
  CHECK(child.out == "went on\n");
}

TEST_CASE("a guessed variable, or a word in place of the log's path, warns") {
  const Folder folder;
  const auto open_with = [](const Variables& variables) {
    return in_child([] { Rig().open(); }, variables).err;
  };
  CHECK_HAS(open_with({{"STEPMETER_WARMUP_STEPS", "3"}}), "is not read. Use STEPMETER_WARMUP");
  CHECK_HAS(open_with({{"STEPMETER_LOG", "stdout"}}), "STEPMETER_LOG: 'stdout' is ignored");
  CHECK(open_with({{"STEPMETER_LOG", "~/log"}, {"HOME", folder.path()}}).empty());
  CHECK(summary_in(folder / "log").at("status") == "ok");
}
