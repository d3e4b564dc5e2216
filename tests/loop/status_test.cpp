// The status of a run that the program does not finish itself.
#include <cstdlib>
#include <stdexcept>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

void throw_in_step(Rig& rig) {
  try {
    const auto step = rig.meter.step(1);
    rig.wait(1ms);
    throw std::runtime_error("out of memory");
  } catch (const std::runtime_error&) {
  }
}

std::string status_after(const std::function<void(Rig&)>& train) {
  Rig rig;
  rig.open();
  rig.steps(3, 1, 1ms);
  train(rig);
  rig.meter = {};
  return to_string(rig.seen->summaries.at(0).status);
}

}  // namespace

TEST_CASE("a run whose last step was left by an exception has failed, though it was caught") {
  CHECK(status_after(throw_in_step) == "failed");
  CHECK(status_after([](Rig& rig) {
          throw_in_step(rig);
          rig.meter.pause("save").end();
        }) == "failed");
}

TEST_CASE("a run that goes on after an exception, or calls finish, is ok") {
  CHECK(status_after([](Rig& rig) {
          throw_in_step(rig);
          rig.step(1, 1ms);
        }) == "ok");
  CHECK(status_after([](Rig& rig) {
          throw_in_step(rig);
          rig.meter.finish();
        }) == "ok");
  CHECK(status_after([](Rig& rig) { rig.meter.step().discard(); }) == "ok");
}

TEST_CASE("a run that max_steps stops straight after an exception has failed") {
  const Folder folder;
  const Outcome outcome = in_child([&] {
    Rig rig;
    rig.options.log_path = folder / "log";
    rig.options.max_steps = 3;
    rig.open();
    rig.steps(2, 1, 1ms);
    throw_in_step(rig);
    rig.step(1, 1ms);
    std::abort();
  });
  CHECK(outcome.code == 0);
  CHECK(summary_in(folder / "log").at("status") == "failed");
  CHECK(summary_in(folder / "log").at("steps") == 2);
}
