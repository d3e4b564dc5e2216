// What keeps a verdict from being `pass`, and what an open one says to do.
#include "support/made_up_jobs.hpp"

using namespace test;

namespace {

std::string last_line_of(const Outcome& outcome) { return lines_of(outcome.out).back(); }

}  // namespace

TEST_CASE("time that NEW spends outside its steps counts against a pass") {
  const Folder folder;
  const auto log = [&](const char* name, Duration gap) {
    MadeUpRun run;
    run.steps = 100;
    run.step_time = 800ms;
    run.before_step = [gap](Rig& rig, int number) {
      if (number % 10 == 1) rig.wait(gap), rig.meter.epoch(number);
    };
    return folder.write(name, run.log());
  };
  const std::string base = log("base", 1s);
  const Outcome slower = command({"compare", base, log("new", 6s)});
  CHECK(slower.code == 3);
  CHECK_HAS(slower.out, "-37.9%");  // 72 s of steps, with 10 s and with 60 s outside.
  CHECK(last_line_of(slower) ==
        "stepmeter compare " + base + ' ' + folder / "new" + " --metric wall_ips");
  CHECK(command({"compare", base, log("near", 1200ms)}).code == 0);
}

TEST_CASE("a pause that grew is not judged, but is shown with the wall time") {
  const Folder folder;
  const auto log = [&](const char* name, Duration length) {
    MadeUpRun run;
    run.steps = 100;
    run.before_step = [length](Rig& rig, int /*number*/) {
      const auto pause = rig.meter.pause("eval");
      rig.wait(length);
    };
    return folder.write(name, run.log());
  };
  const Outcome outcome = command({"compare", log("base", 2ms), log("new", 350ms)});
  CHECK(outcome.code == 0);
  CHECK_HAS(outcome.out, "2.000 ms → 350.0 ms each");
  CHECK_HAS(outcome.out, "+2900.0%");  // From 1.2 s to 36 s.
  CHECK_LACKS(command({"compare", folder / "base", log("same", 2ms)}).out, "pause:eval");
}

TEST_CASE("text with a tenth fewer records does not pass, unless it is as much slower") {
  const Folder folder;
  const auto log = [&](const char* name, int records, int ips) {
    std::string text;
    for (int line = 0; line < records; ++line) text += "ips: " + std::to_string(ips) + '\n';
    return folder.write(name, text);
  };
  const std::string base = log("base", 100, 1000);
  const Outcome crashed = command({"compare", base, log("crashed", 60, 1000)});
  CHECK(crashed.code == 3);
  CHECK(last_line_of(crashed) == "tail -- " + folder / "crashed");
  CHECK(command({"compare", base, log("nearly", 95, 1000)}).code == 0);
  CHECK(command({"compare", base, log("timed", 80, 800)}).code == 1);
  CHECK(command({"compare", base, folder / "timed", "--tolerance", "25%"}).code == 0);
}

TEST_CASE("noise that hides everything gets no range and no promise, but a command") {
  const Folder folder;
  const std::string base = log_runs(folder / "base", {70, 100, 110});
  const std::string next = log_runs(folder / "new", {90, 110, 145});
  const Outcome outcome = command({"compare", base, next});
  CHECK(outcome.code == 3);
  CHECK_HAS(outcome.out, "lost in the noise");
  CHECK_HAS(outcome.out, "the runs vary too much");
  CHECK_LACKS(outcome.out, "95% range");
  CHECK(last_line_of(outcome) == "stepmeter ab -- ./old --vs ./new");
  CHECK(json_from({"compare", base, next}).at("comparisons").at(0).at("more_runs").is_null());
}

TEST_CASE("the runs that are asked for do not depend on which way the noise fell") {
  const Folder folder;
  const std::string base = log_runs(folder / "base", {95, 100, 105});
  const auto more_runs = [&](const char* name, double factor) {
    const std::string next = log_runs(folder / name, {95 * factor, 100 * factor, 105 * factor});
    return json_from({"compare", base, next}).at("comparisons").at(0).at("more_runs");
  };
  // A spread of 0.05 and two thirds of the tolerance, 0.0342, need 2 (2.03 * 0.05 / 0.0342)^2 = 18.
  CHECK(more_runs("slower", 0.951) == 18 - 3);
  CHECK(more_runs("faster", 1.04) == 18 - 3);
}

TEST_CASE("a sweep ranks no setting whose loss diverged, and says how to settle a tie") {
  const Folder folder;
  const std::string train = folder.write("train", R"sh(echo >>"$0.$1"; round=$(wc -l <"$0.$1")
case $1.$round in 1.*) ips=9000 ;; 2.1) ips=10200 ;; 2.2) ips=14700 ;; 2.*) ips=11000 ;; *) ips=20000 ;; esac
[ $1 = 3 ] && loss=nan || loss=1
for line in 1 2 3; do echo "train_loss: $loss ips: $ips"; done)sh");
  const Outcome outcome =
      command({"sweep", "--param", "n=1,2,3", "--out", folder / "out", "--", "sh", train, "{n}"});
  CHECK_HAS(outcome.out, "n=3 failed: it diverged: its train_loss is not finite");
  CHECK(last_line_of(outcome) == "sh " + train + " 2");
  // A spread of 0.193 and half of the change, 0.136, need (2.23 * 0.193 / 0.136)^2 = 10.1 rounds.
  CHECK_HAS(outcome.out, "Try --repeat 11");
}
