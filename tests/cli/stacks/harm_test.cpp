// A sampled program runs as it would without us, or is not sampled.
#include <random>

#include "cli/stacks/stack_profile.hpp"
#include "support/background.hpp"

using namespace test;

namespace {

constexpr const char* all_calls_were_right = "21 kinds of call returned what they should";

Strings calling(const char* steps) {
  return {"env", "STEPMETER_TEXT=off", program("calling_trainer"), steps};
}

}  // namespace

TEST_CASE_FIXTURE(StackProfile, "sampling cuts no call short") {
  if (stacks_missing()) return;
  outcome = run(words({"--rate", "10000"}, calling("500")));
  CHECK_HAS(outcome.out, all_calls_were_right);
  CHECK_HAS(read_file(folder / "profile.folded"), "getrandom");
}

TEST_CASE_FIXTURE(StackProfile, "if the command is killed, the program and its calls go on") {
  if (stacks_missing()) return;
  std::mt19937 random(31);
  for (int trial = 0; trial < 4; ++trial) {
    const std::string log = folder / ("log" + std::to_string(trial));
    Background sampler(words({}, followed_by({"env", "STEPMETER_LOG=" + log}, calling("200"))));
    REQUIRE(comes_true([&] { return !read_file(log).empty(); }));
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 300));
    sampler.end(SIGKILL);
    CHECK(sampler.prints(all_calls_were_right));
  }
}

TEST_CASE_FIXTURE(StackProfile,
                  "a program that cannot be sampled safely runs on, with one line on why") {
  if (stacks_missing()) return;
  const auto check_refusal = [&](const Strings& trainer, const std::string& cause) {
    outcome = run(words({}, trainer));
    if (missing(outcome.code != 77, "io_uring")) return;
    CHECK(outcome.code == 4);
    CHECK_HAS(outcome.err, cause);
    CHECK(lines_of(outcome.err).size() == 1);
  };
  check_refusal(known("signal", 100), "it handles SIGURG");
  check_refusal(followed_by({"env", "-u", "LD_PRELOAD"}, known("computes", 100)),
                "must be linked dynamically");
  if (run(known("io_uring", 1)).code != 77)
    check_refusal(known("io_uring", 100), "it uses io_uring");
}

TEST_CASE_FIXTURE(StackProfile, "what the user preloads stays preloaded") {
  if (stacks_missing()) return;
  outcome = run(words({}, {"sh", "-c", "echo $LD_PRELOAD"}), {{"LD_PRELOAD", "libm.so.6"}});
  CHECK(outcome.out.rfind("libm.so.6:/", 0) == 0);
}

TEST_CASE_FIXTURE(StackProfile, "a trainer with sanitizers is sampled, and they find nothing") {
  if (stacks_missing()) return;
  const Json result =
      json_of({"env", "STEPMETER_TEXT=off", program("made_up_trainer"), "--loaders", "1"});
  CHECK(outcome.code == 0);
  CHECK(result.at("samples") > 0);
}
