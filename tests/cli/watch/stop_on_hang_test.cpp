// Which programs `watch --stop-on-hang` ends, and which it must leave alone.
#include <filesystem>
#include <fstream>
#include <stepmeter/stepmeter.hpp>

#include "support/background.hpp"
#include "support/made_up_jobs.hpp"

using namespace test;

namespace {

/// A shell script under `watch --stop-on-hang`, in a folder of its own. It has `made_up_trainer` as
/// `$0`, and may call `hang`, `train`, `await FILE` and `launch NAME`, which awaits `done`.
class WatchedScript {
 public:
  WatchedScript(const Folder& folder, const Strings& flags, const std::string& script,
                const char* hang_after = "0.5")
      : folder_(folder), watcher_([&] {
          Strings words{"env", "-C", folder.path(), "STEPMETER_TEXT=off", program("stepmeter")};
          words.insert(words.end(),
                       {"watch", "--stop-on-hang", "--hang-after", hang_after, "--every", "0.1"});
          words.insert(words.end(), flags.begin(), flags.end());
          words.insert(words.end(),
                       {"--", "bash", "-c", functions + script, program("made_up_trainer")});
          return words;
        }()) {}

  [[nodiscard]] bool prints(const std::string& part) const { return watcher_.prints(part); }
  [[nodiscard]] std::string output() const { return watcher_.output(); }
  [[nodiscard]] bool is_ended() { return prints("ending the program") && watcher_.end(0) == 4; }

  /// Lets the script go on to its end.
  bool finishes() {
    folder_.write("done", "");
    const int code = watcher_.end(0);
    if (code != 0) MESSAGE(output());
    return code == 0;
  }

 private:
  static constexpr const char* functions = R"sh(
    hang() { exec "$0" --work 0 --fault hang "$@"; }
    train() { exec "$0" --work 0 --sleep-us 20000 --steps 9999; }
    await() { until [ -e "$1" ]; do sleep 0.05; done; }
    launch() { cp "$BASH" "$1"; "./$1" -c 'echo launched; until [ -e done ]; do sleep 0.05; done' "$2"; }
  )sh";

  const Folder& folder_;
  Background watcher_;
};

/// A job that is no descendant of the watcher. It has a live page, or seems to be on another host.
Background job_apart(const std::string& log, bool hangs, bool is_here,
                     const std::string& name = "train") {
  return Background([&] {
    stepmeter::Options options;
    options.name = name;
    options.text = "off";
    options.warmup_steps = 1;
    options.log_every = 1;
    options.log_path = is_here ? log : "-";
    std::filesystem::create_directories(std::filesystem::path(log).parent_path());
    if (!is_here) {
      const std::string edit = R"(sed -u 's/"host":"/&other-/' >)" + log;
      dup2(fileno(popen(edit.c_str(), "w")), STDOUT_FILENO);
    }
    stepmeter::Meter meter = stepmeter::open(options);
    for (int number = 0; number < 5 || !hangs; ++number) {
      const auto step = meter.step(1);
      std::this_thread::sleep_for(20ms);
    }
    while (true) pause();
  });
}

/// At a little over a megabyte a second.
void save_slowly(const std::string& path, int tenths_of_seconds) {
  std::ofstream file(path);
  for (int count = 0; count < tenths_of_seconds; ++count) {
    file << std::string(120'000, 'x') << std::flush;
    std::this_thread::sleep_for(100ms);
  }
}

}  // namespace

TEST_CASE("a program is not ended while another of its processes saves, in bursts") {
  std::string script = R"(
    hang & sleep 0.2
    for part in 1 2; do head -c 4000000 /dev/zero >part$part; sleep 1.2; done; kill $!)";
  SUBCASE("by its page") {}
  SUBCASE("by its records") { script.insert(0, "export STEPMETER_LIVE=0"); }
  const Folder folder;
  WatchedScript watched(folder, {}, script);
  CHECK(watched.finishes());
}

TEST_CASE("a hung program that chatters, or has done with its save, is ended") {
  const Folder folder;
  WatchedScript watched(folder, {}, R"(
    hang & head -c 1000000 /dev/zero >model
    while sleep 0.1; do head -c 1000000 /dev/zero | cat >/dev/null; echo retrying >>log; done)");
  CHECK(watched.is_ended());
}

TEST_CASE("a second, longer save finishes") {
  const Folder folder;
  WatchedScript watched(folder, {"log"}, "launch ssh");
  REQUIRE(watched.prints("launched"));
  Background trainer([&] {
    Logger rig(folder / "log");
    rig.open();
    for (const int length : {0, 15}) {
      rig.steps(10, 1, 1ms);
      const auto pause = rig.meter.pause("save");
      save_slowly(folder / "model", length);
    }
  });
  CHECK(trainer.end(0) == 0);
  CHECK(watched.finishes());
  CHECK_LACKS(watched.output(), "hung");
}

TEST_CASE("after a steps() range a long save finishes, and a hang is found outside the loop" *
          takes_long()) {
  bool has_page = true;
  std::string alarm = "it has been in the code outside the loop after step 20 for";
  SUBCASE("by its page") {}
  SUBCASE("by its log") { has_page = false, alarm = "it left the loop"; }
  const Folder folder;
  WatchedScript watched(folder, {"log"}, "launch ssh", "0.1");
  REQUIRE(watched.prints("launched"));
  const Background trainer([&] {
    Logger rig(folder / "log");
    rig.options.live = has_page;
    rig.open();
    for (const int length : {0, 15}) {
      for (auto&& [step, batch] : rig.meter.steps(std::vector<int>(10, 1))) step.add(batch);
      save_slowly(folder / "model", length);
    }
    folder.write("saved", "");
    stay();
  });
  REQUIRE(watched.prints("is hung"));
  CHECK(std::filesystem::exists(folder / "saved"));
  CHECK(watched.is_ended());
  CHECK_HAS(watched.output(), alarm);
  if (has_page) CHECK_HAS(watched.output(), "in outside");
}

TEST_CASE("an evaluator that waits does not end a trainer that steps, until that stops too") {
  std::string trainer = "train";
  SUBCASE("with a page") {}
  SUBCASE("with no page and no log") { trainer = "export STEPMETER_LIVE''=0; train"; }
  const Folder folder;
  WatchedScript watched(
      folder, {},
      "(" + trainer + ") & trainer=$!; sleep 0.2; hang & await go; kill $trainer; wait");
  REQUIRE(watched.prints("is hung"));
  std::this_thread::sleep_for(300ms);
  CHECK_LACKS(watched.output(), "ending the program");
  folder.write("go", "");
  CHECK(watched.is_ended());
}

TEST_CASE("another job's hang in the followed folder raises an alarm, and no more") {
  std::string script = "train & await done; kill $!";
  SUBCASE("beside a trainer") {}
  SUBCASE("before the program's first meter") { script = "await done"; }
  SUBCASE("while srun waits in the queue") { script = "STEPMETER_LOG=logs/own.jsonl launch srun"; }
  const Folder folder;
  const Background earlier = job_apart(folder / "logs/a.jsonl", true, true, "earlier");
  WatchedScript watched(folder, {"logs"}, script);
  REQUIRE(watched.prints("earlier"));
  const Background here = job_apart(folder / "logs/b.jsonl", true, true, "here");
  const Background far = job_apart(folder / "logs/c.jsonl", true, false, "far");
  for (const char* alarm : {"earlier is hung", "here is hung", "far is hung"})
    REQUIRE(watched.prints(alarm));
  CHECK(watched.finishes());
}

TEST_CASE("another job that steps keeps no hung program alive, even under the same name") {
  std::string script = "export STEPMETER_LIVE=0; await go; hang";
  Strings flags{"logs"};
  SUBCASE("with a meter") {}
  SUBCASE("with none") { script = "sleep 100"; }
  const Folder folder;
  WatchedScript watched(folder, flags, "echo begun; " + script);
  REQUIRE(watched.prints("begun"));
  const Background here = job_apart(folder / "logs/a.jsonl", false, true);
  const Background far = job_apart(folder / "logs/b.jsonl", false, false);
  REQUIRE(watched.prints("running"));
  folder.write("go", "");
  CHECK(watched.is_ended());
}

TEST_CASE(
    "a hung trainer behind a launcher is ended, if something tells that it is the program's") {
  Strings flags{"logs"};
  std::string script;
  bool is_known = true;
  SUBCASE("the variable") { script = "STEPMETER_LOG=logs/%r.jsonl launch srun"; }
  SUBCASE("the command line") { script = "launch ssh 'STEPMETER_LOG=logs/%r.jsonl ./train'"; }
  SUBCASE("the file's name") { script = "launch docker", flags.emplace_back("logs/0.jsonl"); }
  SUBCASE("nothing") { script = "launch ssh", is_known = false; }
  const Folder folder;
  WatchedScript watched(folder, flags, script);
  REQUIRE(watched.prints("launched"));
  const Background own = job_apart(folder / "logs/0.jsonl", true, false);
  REQUIRE(watched.prints("train"));
  const Background other =
      job_apart(folder / "logs/other.jsonl", false, false, is_known ? "train" : "other");
  if (is_known) {
    CHECK(watched.is_ended());
  } else {
    CHECK(watched.prints("cannot tell whether train"));
    CHECK(watched.finishes());
  }
}

TEST_CASE("within an allocation, Slurm's job id tells whose a meter is") {
  const Folder folder;
  WatchedScript watched(folder, {"logs"}, "SLURM_JOB_ID=77 launch srun");
  REQUIRE(watched.prints("launched"));
  const auto hang_in = [&](const std::string& id) {
    for (const auto& [name, value] : Variables{{"SLURM_JOB_ID", id},
                                               {"SLURM_STEP_ID", "0"},
                                               {"SLURM_PROCID", "0"},
                                               {"SLURM_STEP_NUM_TASKS", "1"}})
      setenv(name.c_str(), value.c_str(), 1);
    return job_apart(folder / ("logs/" + id + ".jsonl"), true, false, "job" + id);
  };
  const Background other = hang_in("78");
  REQUIRE(watched.prints("job78 is hung"));
  const Background own = hang_in("77");
  for (const char* name : {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"})
    unsetenv(name);
  CHECK(watched.is_ended());
  CHECK(in_order(watched.output(), "job77 is hung", "ending the program"));
}
