// `--step-line` and `--whole-program`, on programs with no meter.
#include "support/background.hpp"
#include "support/stacks.hpp"

using namespace test;

namespace {

const Strings by_iteration{"--step-line", "iteration ([0-9]+)"};

Strings printing(const Strings& flags) { return followed_by({program("printing_trainer")}, flags); }

struct Relay {
  [[nodiscard]] Strings words(const Strings& trainer, const Strings& flags = by_iteration) const {
    const Strings start{"env", "STEPMETER_LOG=" + log, program("stepmeter"), "watch"};
    return followed_by(followed_by(followed_by(start, flags), {"--"}), trainer);
  }

  Json watched(const Strings& trainer, const Strings& flags = by_iteration) {
    outcome = run(words(trainer, flags));
    INFO(outcome.err);
    return only_run(log);
  }

  Json ab(const Strings& flags, const Strings& base, const Strings& next) {
    const Strings start{"ab", "--json", "--out", folder / "out", "--pairs", "3"};
    outcome = command(followed_by(
        followed_by(followed_by(followed_by(followed_by(start, flags), {"--"}), base), {"--vs"}),
        next));
    INFO(outcome.err);
    return Json::parse(outcome.out).at("comparisons").at(0);
  }

  Folder folder;
  std::string log = folder / "log.jsonl";
  Outcome outcome;
};

Strings wrapped(const Strings& trainer) {
  return followed_by({"sh", "-c", "\"$@\"; exit $?", "sh"}, trainer);
}

}  // namespace

TEST_CASE_FIXTURE(Relay, "the rate and the CPU time are the program's, behind a script" *
                             times_something()) {
  const Json job = watched(wrapped(printing({"--steps", "400", "--work", "3000", "--rate", "1"})));
  CHECK(job.at("steps") == 389);
  CHECK(job.at("unit") == "steps");
  CHECK(job.at("reader_cost").is_null());
  CHECK(job.at("metrics").at("loss") == 0.003);
  CHECK(job.at("ips") ==
        doctest::Approx(std::stod(outcome.err.substr(outcome.err.find("own rate:") + 9)))
            .epsilon(0.01));
  const double ready_ns =
      job.at("step_cpu_ns").get<double>() + job.at("step_cpu_wait_ns").get<double>();
  CHECK(ready_ns == doctest::Approx(job.at("batch_ns").get<double>()).epsilon(0.1));
  CHECK(job.at("resources").at("other_threads_cpu_ns") < ready_ns / 100);
}

TEST_CASE_FIXTURE(Relay,
                  "input, output and the exit code pass as they are, although no line matches") {
  const std::string script = R"(cat; printf 'a\377\0b\r\033[0m'; printf 'on stderr' >&2; exit 7)";
  outcome =
      run(followed_by({"sh", "-c", "echo input | \"$@\"", "sh"}, words({"sh", "-c", script})));
  CHECK(outcome.code == 7);
  CHECK(outcome.out == std::string("input\na\377\0b\r\033[0m", 15));
  CHECK(outcome.err.rfind("on stderr", 0) == 0);
  CHECK_HAS(outcome.err,
            "no line matches 'iteration ([0-9]+)'. The program's last lines are 'input'");
}

TEST_CASE_FIXTURE(Relay, "a slow reader, and a log on a full disk, lose none of the output") {
  log = "/dev/full";
  const Strings flood{"sh", "-c",
                      "echo iteration 1; sleep 0.1; echo iteration 2; head -c 3000000 /dev/zero"};
  outcome = run(followed_by({"sh", "-c", "\"$@\" | (sleep 0.5; wc -c)", "sh"}, words(flood)));
  CHECK(outcome.out == "3000024\n");
}

TEST_CASE_FIXTURE(Relay, "a bad pattern is refused before the program starts") {
  for (const char* pattern : {"iteration (", "step \\d+", ""}) {
    CHECK(run(words({"touch", folder / "ran"}, {"--step-line", pattern})).code == 2);
    CHECK_FALSE(std::filesystem::exists(folder / "ran"));
  }
}

TEST_CASE_FIXTURE(Relay, "lines that come from a buffer give no figure, and ab says why") {
  const Strings trainer = printing({"--steps", "30", "--buffer", "1"});
  CHECK(watched(trainer).at("ips").is_null());
  CHECK_HAS(outcome.err, "come in bursts");
  CHECK_HAS(ab(by_iteration, trainer, trainer).at("reasons").dump(), "come in bursts");
}

TEST_CASE_FIXTURE(Relay, "a signal reaches the program once, and the log tells of its death") {
  Background watcher(words(printing({"--steps", "1000000", "--sleep-us", "5000"})));
  REQUIRE(watcher.prints("iteration 40,"));
  SUBCASE("SIGTERM") { CHECK(watcher.end(SIGTERM) == 128 + SIGTERM); }
  SUBCASE("Ctrl-C") {
    kill(-watcher.pid(), SIGINT);
    CHECK(watcher.end(0) == -SIGINT);
  }
  CHECK(only_run(log).at("status") != "ok");
  CHECK(only_run(log).at("exit_code") > 128);
}

TEST_CASE_FIXTURE(Relay, "the program and its log outlive a killed watch") {
  Background watcher(words(printing({"--steps", "200", "--sleep-us", "5000"})));
  REQUIRE(watcher.prints("iteration 20,"));
  watcher.end(SIGKILL);
  REQUIRE(comes_true([&] { return occurrences(read_file(log), "\"summary\"") > 0; }));
  CHECK(only_run(log).at("steps") == 189);
}

TEST_CASE_FIXTURE(Relay, "what the program leaves running can still print") {
  Background watcher(words({"sh", "-c", "(sleep 1; echo still here) &"}));
  CHECK(watcher.end(0) == 0);
  CHECK(watcher.prints("still here"));
}

TEST_CASE_FIXTURE(Relay, "a program's own meter is not counted beside the relay's") {
  const Strings flags{"--step-line", "global step ([0-9]+)"};
  const Json job = watched({"env", "STEPMETER_TEXT=stderr", program("made_up_trainer"), "--steps",
                            "100", "--sleep-us", "2000"},
                           flags);
  CHECK(job.at("steps") == 80);
  CHECK_HAS(outcome.err, "train, ok, 90 measured steps");
}

TEST_CASE_FIXTURE(Relay, "watch finds a leak, and the stack of a hang") {
  if (stacks_missing()) return;
  const Strings trainer =
      printing({"--steps", "1000", "--leak-kib", "512", "--hang-at", "300", "--sleep-us", "2000"});
  const Json job =
      watched(wrapped(trainer), followed_by({"--stop-on-hang", "--hang-after", "2"}, by_iteration));
  CHECK(outcome.code == 4);
  CHECK_HAS(outcome.err, "printing::hang");
  CHECK_LACKS(outcome.err, "pselect");
  CHECK_HAS(job.at("findings").dump(), "memory_growing");
}

TEST_CASE_FIXTURE(Relay, "a program whose lines stand for many steps is not taken for hung") {
  const std::string script = "for n in 0 1000 2000 3000; do echo iteration $n; sleep 1.5; done";
  const Json job = watched({"sh", "-c", script}, followed_by({"--hang-after", "1"}, by_iteration));
  CHECK(job.at("steps") == 2000);
  CHECK_LACKS(outcome.err, "The threads of train");
}

TEST_CASE_FIXTURE(Relay, "ab ends each run after --steps, and names the function") {
  if (stacks_missing()) return;
  const Strings trainer = wrapped(printing({"--steps", "1000000", "--sleep-us"}));
  const Json result = ab(followed_by({"--steps", "18"}, by_iteration),
                         followed_by(trainer, {"5000"}), followed_by(trainer, {"40000"}));
  CHECK(result.at("verdict") == "regression");
  CHECK(result.at("functions").at(0).at("name") == "printing::await_disk");
  CHECK(result.at("loss_match").at("same") == true);
}

TEST_CASE_FIXTURE(Relay, "ab times whole programs, and offers both flags to one with no log") {
  const Json result = ab({"--whole-program", "--no-stacks"}, {"sleep", "0.1"}, {"sleep", "0.8"});
  CHECK(result.at("verdict") == "regression");
  CHECK(result.at("new").at("mean") == doctest::Approx(1 / 0.8).epsilon(0.2));
  const std::string reasons = ab({}, {"true"}, {"true"}).at("reasons").dump();
  CHECK(in_order(reasons, "--step-line", "--whole-program"));
}

TEST_CASE_FIXTURE(Relay, "sweep ranks the settings of a program with no meter") {
  const Strings start{"sweep", "--json",  "--out", folder / "out", "--repeat",
                      "2",     "--steps", "16",    "--param",      "us=30000,3000"};
  outcome = command(followed_by(followed_by(followed_by(start, by_iteration), {"--"}),
                                printing({"--sleep-us", "{us}"})));
  CHECK(Json::parse(outcome.out).at("best").at("us") == "3000");
}

TEST_CASE_FIXTURE(Relay, "profile --stacks takes the whole of a program with no meter") {
  if (stacks_missing()) return;
  outcome = command(followed_by({"profile", "--stacks", "-o", folder / "profile", "--"},
                                wrapped(printing({"--steps", "600"}))));
  CHECK(outcome.code == 0);
  CHECK(in_order(outcome.out, "the whole program: ", "printing::compute"));
}

TEST_CASE_FIXTURE(Relay,
                  "a Python script's lines come at once, and so do those of a bar that redraws") {
  if (missing(!on_path("python3").empty(), "Python")) return;
  const std::string loop = "import time\nfor n in range(41):\n  time.sleep(0.01)\n  ";
  Strings flags = by_iteration;
  std::string print = "print('iteration', n)";
  SUBCASE("lines") {}
  SUBCASE("a bar") { print = "print(f'\\r{n}/40', end='')", flags[1] = "([0-9]+)/40"; }
  const Json job = watched({"python3", "-c", loop + print}, flags);
  CHECK(job.at("steps") == 30);
  CHECK(job.at("ips") < 110);
}

TEST_CASE_FIXTURE(Relay, "Debian's xgboost is measured as it is") {
  if (missing(!on_path("xgboost").empty(), "the xgboost command")) return;
  std::string rows;
  for (int row = 0; row < 20000; ++row)
    rows += fmt::format("{} 1:{} 2:{} 3:{}\n", row * row % 7 < 3 ? 1 : 0, row % 101, row % 997,
                        row % 13);
  const std::string data = folder.write("rows.txt", rows) + "?format=libsvm";
  const std::string settings = folder.write(
      "train.conf", "num_round = 41\nnthread = 1\neval_train = 1\nobjective = binary:logistic\n");
  const Json job =
      watched({"xgboost", settings, "data=" + data, "model_out=" + folder / "model.json"},
              {"--step-line", R"(\] \[([0-9]+)\])", "--loss", "train-logloss"});
  CHECK(job.at("status") == "ok");
  CHECK(job.at("steps") == 30);
  CHECK(job.at("metrics").at("train-logloss") < 0.7);
}

TEST_CASE("a program that hangs before its first line is ended, though the relay keeps looking") {
  const Outcome outcome = command({"watch", "--hang-after", "0.2", "--stop-on-hang", "--step-line",
                                   "step", "--", "sleep", "30"});
  CHECK(outcome.code == 4);
  CHECK_HAS(outcome.err, "hung before any meter was seen");
}
