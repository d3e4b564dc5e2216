// The shares in a profile, against those that a trainer is known to have.
#include <sched.h>

#include "cli/stacks/stack_profile.hpp"
#include "support/background.hpp"

using namespace test;

namespace {

/// Of the time that was no wait for a CPU.
double share_of(const Json& result, const std::string& name) {
  double share = 0;
  double all = 0;
  for (const Json& row : result.at("functions")) {
    if (row.at("other_thread") == true || row.at("name") == "(waiting for a CPU)") continue;
    all += row.at("share").get<double>();
    share += row.at("name") == name ? row.at("share").get<double>() : 0;
  }
  return share / all;
}

}  // namespace

// The kernel's tick can bend a share by four points here, and chance by as many again.
TEST_CASE_FIXTURE(StackProfile,
                  "functions keep their shares beside two rivals on their CPU" * takes_long()) {
  if (stacks_missing() || missing(!on_path("taskset").empty(), "taskset")) return;
  const Strings on_one_cpu{"taskset", "-c", std::to_string(sched_getcpu())};
  const Strings busy = followed_by(on_one_cpu, {"sh", "-c", "while :; do :; done"});
  const std::array<Background, 2> rivals{Background(busy), Background(busy)};
  const Json result = json_of(followed_by(on_one_cpu, known("computes", 1500)));
  CHECK(named(result.at("functions"), "(waiting for a CPU)").at("share") > 0.5);
  CHECK(std::abs(share_of(result, "known::small") - 0.1) < 0.09);
  CHECK(std::abs(share_of(result, "known::medium") - 0.3) < 0.09);
  CHECK(std::abs(share_of(result, "known::large") - 0.6) < 0.09);
}

TEST_CASE_FIXTURE(StackProfile, "a long call has all of its time, although it has one sample" *
                                    times_something()) {
  if (stacks_missing()) return;
  const Json result = json_of(known("reads", 16));
  CHECK(std::abs(share_of(result, "known::read_shard") - std::stod(outcome.err)) < 0.05);
}

TEST_CASE_FIXTURE(StackProfile, "sleeps have their shares and callers in code with frame pointers" *
                                    times_something()) {
  if (stacks_missing()) return;
  const Json result = json_of(known("sleeps", 400));
  CHECK(std::abs(share_of(result, "known::nap") - 0.25) < 0.06);
  CHECK(std::abs(share_of(result, "known::sleep_in_a_frame") - 0.75) < 0.06);
  CHECK_HAS(read_file(folder / "profile.folded"), ";known::train;known::sleep_in_a_frame;");
  CHECK_LACKS(read_file(folder / "profile.folded"), "step;(callers unknown);known::");
}
