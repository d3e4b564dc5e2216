// `stepmeter profile --stacks` on an optimised trainer. What is planted is far beyond any noise.
#include <sched.h>

#include "cli/stacks/stack_profile.hpp"
#include "support/background.hpp"
#include "support/mpi.hpp"

using namespace test;

namespace {

/// The trainer's pid, once it has a meter that steps.
std::string stepping_trainer(const std::string& log) {
  REQUIRE(comes_true([&] { return occurrences(read_file(log), "\"measured\"") > 0; }));
  return Json::parse(lines_of(read_file(log)).at(0)).at("context").at("pid").dump();
}

}  // namespace

TEST_CASE_FIXTURE(StackProfile, "functions are named under their phases, through a script") {
  if (stacks_missing()) return;
  const Json result = json_of(followed_by(
      {"sh", "-c", "\"$@\"; exit $?", "sh"},
      planted({"--steps", "200", "--region", "1000", "--sleep-us", "1000", "--exit", "7"})));
  CHECK(outcome.code == 7);
  const Json& functions = result.at("functions");
  const Json multiply = named(functions, "model::Layer::multiply");
  CHECK(multiply.at("phase") == "forward");
  CHECK_HAS(multiply.at("location"), "planted_trainer.cpp:");
  CHECK(named(functions, "model::normalise").at("phase") == "backward");
  CHECK(named(functions, "model::await_disk").at("phase") == "reader");
  CHECK_HAS(named(functions, "model::await_disk").at("callee"), "nanosleep");
  CHECK_HAS(read_file(folder / "profile.folded"), ";main;model::train;model::Layer::multiply ");
}

TEST_CASE_FIXTURE(StackProfile, "a loop in another thread is followed, and so is its loader") {
  if (stacks_missing()) return;
  const Json functions =
      json_of(planted({"--steps", "150", "--in-thread", "1", "--decode", "9000"})).at("functions");
  CHECK(named(functions, "model::Layer::multiply").at("other_thread") == false);
  CHECK(named(functions, "model::Loader::take").at("phase") == "reader");
  CHECK(named(functions, "model::decode").at("other_thread") == true);
}

TEST_CASE_FIXTURE(StackProfile, "a loader is sampled although the loop never waits for it") {
  if (stacks_missing()) return;
  const Json functions =
      json_of(planted({"--steps", "100", "--multiply", "20000", "--decode", "5000"}))
          .at("functions");
  CHECK(named(functions, "model::decode").at("other_thread") == true);
}

TEST_CASE_FIXTURE(StackProfile, "a pause after the last step counts") {
  if (stacks_missing()) return;
  const Json functions = json_of(planted({"--steps", "100", "--eval", "300000"})).at("functions");
  CHECK(named(functions, "model::evaluate").at("phase") == "pause:eval");
}

TEST_CASE_FIXTURE(StackProfile, "what follows a steps() range is outside, and no part of a step") {
  if (stacks_missing()) return;
  const Json result = json_of(planted({"--steps", "100", "--outside", "1000000"}));
  CHECK(named(result.at("functions"), "model::evaluate").at("phase") == "outside");
  double share_of_steps = 0;
  for (const Json& row : result.at("functions")) {
    if (row.at("phase") != "outside" && row.at("other_thread") == false)
      share_of_steps += row.at("share").get<double>();
  }
  CHECK(share_of_steps > 0.9);
}

TEST_CASE_FIXTURE(StackProfile, "a reading between two ranges stays the reader's") {
  if (stacks_missing()) return;
  const Json result = json_of(planted({"--steps", "100", "--read-between", "300000"}));
  CHECK(named(result.at("functions"), "model::rebuild_index").at("phase") == "reader");
}

TEST_CASE_FIXTURE(StackProfile, "what epoch() leaves out of the steps is left out of the profile") {
  if (stacks_missing()) return;
  const Json result = json_of(planted({"--steps", "100", "--between-epochs", "200000"}));
  CHECK(named(result.at("functions"), "model::Layer::multiply").at("phase") == "forward");
  CHECK(named(result.at("functions"), "model::evaluate").is_null());
  CHECK(named(result.at("slow_steps"), "model::evaluate").is_null());
}

TEST_CASE_FIXTURE(StackProfile, "a slow step is put down to its function, within the steps asked" *
                                    times_something()) {
  if (stacks_missing()) return;
  const Strings trainer = planted({"--steps", "400", "--multiply", "500", "--stall", "400000"});
  const Json slow = json_of(trainer, {"--steps", "200:400"}).at("slow_steps");
  CHECK(named(slow, "model::await_disk").at("steps") == Json{375});
  CHECK(named(slow, "model::rebuild_index").is_null());
}

TEST_CASE_FIXTURE(StackProfile, "the wait for a CPU is no function's, not even where it begins" *
                                    times_something()) {
  if (stacks_missing() || missing(!on_path("taskset").empty(), "taskset")) return;
  const Strings on_one_cpu{"taskset", "-c", std::to_string(sched_getcpu())};
  const Background rival(followed_by(on_one_cpu, {"sh", "-c", "while :; do :; done"}));
  const Json functions =
      json_of(followed_by(on_one_cpu,
                          planted({"--steps", "1500", "--multiply", "500", "--region", "0"})))
          .at("functions");
  CHECK(named(functions, "(waiting for a CPU)").at("share") > 0.2);
  const Json harmless = named(functions, "model::ask_time");
  CHECK((harmless.is_null() ||
         harmless.at("share") <
             named(functions, "model::Layer::multiply").at("share").get<double>() / 10));
}

TEST_CASE_FIXTURE(StackProfile,
                  "the time to start a thread is that of the function which starts it") {
  if (stacks_missing()) return;
  const Json functions =
      json_of(planted({"--workers", "50", "--multiply", "0", "--steps", "200"})).at("functions");
  CHECK(named(functions, "model::start_workers").at("phase") == "backward");
  // A few stacks in a thousand cannot be unwound.
  const Json nameless = named(functions, "libc.so.6");
  CHECK((nameless.is_null() || nameless.at("share") < 0.05));
}

TEST_CASE_FIXTURE(StackProfile, "the ranks of an MPI job are added up") {
  if (stacks_missing() || missing(!on_path("mpirun").empty(), "Open MPI")) return;
  const Json result = json_of(under_mpirun(2, planted({"--steps", "1000"})));
  CHECK(result.at("steps") > 1000);
  CHECK(named(result.at("functions"), "model::Layer::multiply").at("phase") == "forward");
}

TEST_CASE_FIXTURE(StackProfile, "no debug information is needed, but symbols are") {
  if (stacks_missing() || missing(!on_path("objcopy").empty(), "objcopy")) return;
  const Json functions =
      json_of(planted({"--steps", "100"}, copy_with({"--strip-debug"}))).at("functions");
  CHECK(named(functions, "model::Layer::multiply").at("location").is_null());
  json_of(planted({"--steps", "100"}, copy_with({"--strip-all"})));
  CHECK(outcome.code == 0);
  CHECK(occurrences(outcome.err, "'train' have no names, as it is stripped") == 1);
}

TEST_CASE_FIXTURE(StackProfile, "a symbol stays text in a terminal, in Markdown and in the file") {
  if (stacks_missing() || missing(!on_path("objcopy").empty(), "objcopy")) return;
  const Strings trainer =
      planted({"--steps", "100", "--bias", "3000"},
              copy_with({"--redefine-sym", "_ZN5model8add_biasEi=<b>|*a;b\x1b[31m"}));
  const std::string text = run(words({}, trainer)).out;
  CHECK_HAS(text, "<b>|*a;b");
  CHECK_LACKS(text, "\x1b");
  CHECK_HAS(run(words({"--markdown"}, trainer)).out, R"(&lt;b&gt;\|\*a;b)");
  CHECK_HAS(read_file(folder / "profile.folded"), ";<b>|*a:b");
}

TEST_CASE_FIXTURE(StackProfile, "signals and job control pass through, and a kill stops nothing") {
  if (stacks_missing()) return;
  const Strings trainer =
      followed_by({"env", "STEPMETER_LOG=" + folder / "log"}, planted({"--steps", "1000000"}));
  Background sampler(words({"--rate", "10000"}, trainer));
  const std::string pid = stepping_trainer(folder / "log");
  const auto logs_on = [&] {
    const std::size_t size = read_file(folder / "log").size();
    return comes_true([&] { return read_file(folder / "log").size() > size + 2000; });
  };
  SUBCASE("stopped and continued") {
    kill(std::stoi(pid), SIGSTOP);
    CHECK(comes_true([&] { return occurrences(read_file("/proc/" + pid + "/stat"), ") T") > 0; }));
    const std::string log = read_file(folder / "log");
    std::this_thread::sleep_for(300ms);
    CHECK(read_file(folder / "log") == log);
    kill(std::stoi(pid), SIGCONT);
    CHECK(logs_on());
    CHECK(sampler.end(SIGTERM) == 128 + SIGTERM);
    CHECK_HAS(sampler.output(), "model::Layer::multiply");
  }
  SUBCASE("Ctrl-C, which also ends a script only if the command dies of it") {
    kill(-sampler.pid(), SIGINT);
    CHECK(sampler.end(0) == -SIGINT);
  }
  SUBCASE("killed") {
    sampler.end(SIGKILL);
    CHECK(logs_on());
  }
}

TEST_CASE_FIXTURE(StackProfile, "the time for which the whole job was suspended is no step's") {
  if (stacks_missing()) return;
  Background sampler(
      words({"--json"}, followed_by({"env", "STEPMETER_LOG=" + folder / "log"},
                                    planted({"--steps", "150", "--sleep-us", "5000"}))));
  stepping_trainer(folder / "log");
  std::this_thread::sleep_for(200ms);
  kill(-sampler.pid(), SIGSTOP);
  std::this_thread::sleep_for(2s);
  kill(-sampler.pid(), SIGCONT);
  REQUIRE(sampler.end(0) == 0);
  const std::string output = sampler.output();
  const Json result =
      Json::parse(output.substr(output.find('{'), output.rfind('}') - output.find('{') + 1));
  const Json logged = Json::parse(lines_of(read_file(folder / "log")).back());
  CHECK(result.at("batch_cost").get<double>() * result.at("steps").get<double>() <
        logged.at("batch_ns").get<double>() / 1e9 - 1.9);
}

TEST_CASE_FIXTURE(StackProfile, "what keeps functions from being named is said in one line") {
  if (stacks_missing()) return;
  const Strings trainer = planted({"--steps", "100"});
  SUBCASE("no live page") {
    outcome = run(words({}, trainer), {{"STEPMETER_LIVE", "0"}});
    CHECK_HAS(outcome.err, "leave STEPMETER_LIVE on");
  }
  SUBCASE("no libdw") {
    folder.write("libdw.so.1", "");
    outcome = run(words({}, trainer), {{"LD_LIBRARY_PATH", folder.path()}});
    CHECK_HAS(outcome.err, "Install elfutils' libdw");
  }
  CHECK(outcome.code != 0);
  CHECK(lines_of(outcome.err).size() == 1);
}
