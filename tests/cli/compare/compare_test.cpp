#include <cmath>
#include <filesystem>

#include "support/command.hpp"

using namespace test;

namespace {

struct BaseAndNew {
  BaseAndNew(const std::vector<double>& base_rates, const std::vector<double>& new_rates) {
    log_runs(base, base_rates);
    log_runs(next, new_rates);
  }

  [[nodiscard]] Outcome compare(Strings flags = {}) const {
    flags.insert(flags.begin(), {"compare", base, next});
    return command(flags);
  }
  [[nodiscard]] Json result(Strings flags = {}) const {
    flags.emplace_back("--json");
    return Json::parse(compare(flags).out).at("comparisons").at(0);
  }

  Folder folder;
  std::string base = folder / "base";
  std::string next = folder / "new";
};

/// 100 steps of 100 ms with a 50 ms `backward`, and the loss that `loss_at` gives.
void log_training(
    const std::string& path, Duration read, Duration backward, const char* commit,
    const std::function<double(int)>& loss_at = [](int) { return 1.0; }) {
  Logger rig(path);
  rig.options.tags = {{"commit", commit}};
  rig.open();
  for (int number = 1; number <= 100; ++number) {
    rig.wait(read);
    auto step = rig.meter.step(10);
    step.metric("loss", loss_at(number));
    step.count("tokens", 100);
    rig.wait(50ms);
    const auto phase = rig.meter.phase("backward");
    rig.wait(backward);
  }
}

}  // namespace

TEST_CASE("23: noise is inconclusive") {
  const BaseAndNew sides({80, 100, 120}, {75, 95, 115});
  CHECK(sides.compare().code == 3);
  CHECK(sides.compare({"--allow-inconclusive"}).code == 0);
  CHECK(json_from({"compare", sides.base, sides.next}).at("verdict") == "inconclusive");
}

TEST_CASE("24: a real slowdown is a regression, with Welch's interval") {
  const BaseAndNew sides({99, 100, 101}, {89, 90, 91});
  CHECK(sides.compare().code == 1);
  // The logs differ by -0.105368, with a standard error of 0.008631 and t(3.956) = 2.7886.
  const Json interval = sides.result().at("interval");
  CHECK(interval.at(0).get<double>() == doctest::Approx(-0.12141).epsilon(1e-4));
  CHECK(interval.at(1).get<double>() == doctest::Approx(-0.07808).epsilon(1e-4));
  CHECK(sides.compare({"--tolerance", "15%"}).code == 0);
  CHECK(sides.compare({"--tolerance", "0.15"}).code == 0);
  CHECK_HAS(sides.compare({"--tolerance", "0.5"}).err, "Add the percent sign");
  CHECK(sides.compare({"--junit", sides.folder / "gate.xml"}).code == 1);
  CHECK_HAS(read_file(sides.folder / "gate.xml"), "failures=\"1\"");
  CHECK_HAS(sides.compare({"--markdown"}).out, "### train: regression");
}

TEST_CASE("25: a speed-up passes, and one run or no variance leaves the tolerance alone") {
  const Outcome faster = BaseAndNew({100}, {200}).compare();
  CHECK(faster.code == 0);
  CHECK_HAS(faster.out, "one run on a side");
  CHECK(BaseAndNew({100}, {96}).compare().code == 0);
  const Outcome flat = BaseAndNew({100, 100}, {94, 94}).compare();
  CHECK(flat.code == 1);
  CHECK_HAS(flat.out, "no variance");
}

TEST_CASE("one run against several is as noisy as they are") {
  const BaseAndNew sides({930, 965, 1000, 1035, 1070}, {960});
  CHECK(sides.compare().code == 3);
  // The logs have a mean of 6.90653 and a spread of 0.05543; t(4) = 2.7764, times sqrt(1 + 1/5).
  CHECK(sides.result().at("interval").at(0).get<double>() ==
        doctest::Approx(-0.18794).epsilon(1e-3));
}

TEST_CASE("a regression whose range reaches within the tolerance says so") {
  CHECK_HAS(BaseAndNew({99, 100, 101}, {93, 94, 95}).compare().out, "the range leaves that open");
  CHECK_HAS(BaseAndNew({99, 100, 101}, {79, 80, 81}).compare().out,
            "even with the noise, the slowdown");
}

TEST_CASE("the table of time per step marks only changes beyond the noise") {
  const BaseAndNew sides({}, {});
  for (const Duration read : {10ms, 30ms, 20ms}) {
    log_training(sides.base, read, 50ms, "a");
    log_training(sides.next, read + 8ms, 55ms, "b");
  }
  const Json changes = sides.result().at("time_changes");
  CHECK(changes.at(0).at("part") == "phase:backward");
  CHECK(changes.at(0).at("beyond_noise") == true);
  CHECK(changes.at(1).at("part") == "reader_cost");
  CHECK(changes.at(1).at("beyond_noise") == false);
  CHECK_LACKS(sides.compare().out, "+8.000 ms");
}

TEST_CASE("a command that gives no verdict leaves no earlier JUnit file") {
  const BaseAndNew sides({100}, {100});
  const std::string junit = sides.folder / "gate.xml";
  for (const Strings& bad :
       {Strings{"--tolerance", "much"}, {"--no-such-flag"}, {"--min-efficiency", "9%"}}) {
    REQUIRE(sides.compare({"--junit", junit}).code == 0);
    Strings flags{"--junit", junit};
    flags.insert(flags.end(), bad.begin(), bad.end());
    CHECK(sides.compare(flags).code == 2);
    CHECK_FALSE(std::filesystem::exists(junit));
  }
  CHECK(sides.compare({"--junit", sides.base}).code == 2);
  CHECK(std::filesystem::exists(sides.base));
}

TEST_CASE("--last keeps the newest runs, and a saved summary serves as the base") {
  const BaseAndNew sides({50, 100, 101}, {200, 90, 91});
  CHECK(sides.compare({"--last", "2"}).code == 1);
  const std::string saved =
      sides.folder.write("saved.json", command({"summary", "--json", sides.base}).out);
  CHECK(json_from({"compare", saved, sides.next}) ==
        json_from({"compare", sides.base, sides.next}));
}

TEST_CASE("runs that are flawed, missing or unlike never pass") {
  const BaseAndNew sides({100}, {});
  const auto cause = [&] {
    const Outcome outcome = sides.compare({"--allow-inconclusive"});
    CHECK(outcome.code == 4);
    std::remove(sides.next.c_str());
    return outcome.out;
  };
  log_runs(sides.next, {200, 200});
  drop_last_line(sides.folder, "new");
  CHECK_HAS(cause(), "has status incomplete");
  log_runs(sides.next, {200}, [](auto& options) { options.name = "other"; });
  CHECK_HAS(cause(), "NEW has no run of this name");
  log_runs(sides.next, {200}, [](auto& options) { options.unit = "tokens"; });
  CHECK_HAS(cause(), "differ in unit");
  log_runs(sides.next, {200}, [](auto& options) { options.warmup_steps = 99; });
  CHECK_HAS(cause(), "has no measured step");
  for (const int rank : {0, 1}) {
    log_runs(sides.next, {200},
             [rank](auto& options) { options.rank = rank, options.world_size = 2; });
  }
  CHECK_HAS(cause(), "differ in world size");
  for (const stepmeter::Status status : {stepmeter::Status::ok, stepmeter::Status::failed}) {
    log_runs(sides.next, {200});
    Logger rig(sides.next);
    rig.open();
    rig.steps(20, 200, 1s);
    rig.meter.finish(status);
    CHECK_HAS(cause(), status == stepmeter::Status::ok ? "mixes batch sizes from 100 to 200"
                                                       : "status failed");
  }
}

TEST_CASE("the gate says where the time went, and each metric has its own direction") {
  const BaseAndNew sides({}, {});
  log_training(sides.base, 10ms, 50ms, "abc");
  log_training(sides.next, 40ms, 45ms, "def");
  const Json result = sides.result();
  CHECK(result.at("time_changes").at(0).at("part") == "reader_cost");
  CHECK(result.at("time_changes").at(1).at("part") == "phase:backward");
  CHECK_HAS(sides.compare().out, "+30.00 ms");
  CHECK_HAS(sides.compare().out, "tag commit: abc → def");
  CHECK(sides.compare({"--metric", "phase:backward"}).code == 0);
  CHECK(command({"compare", sides.next, sides.base, "--metric", "phase:backward"}).code == 1);
  CHECK(sides.compare({"--metric", "counter:tokens"}).code == 1);
  CHECK(sides.compare({"--metric", "wall_ips"}).code == 1);
  CHECK(sides.compare({"--metric", "pause:checkpoint"}).code == 4);
  CHECK(sides.compare({"--metric", "speed"}).code == 2);
}

TEST_CASE("a loss that is not finite, or rises over the last tenth, fails") {
  const BaseAndNew sides({}, {});
  log_training(sides.base, 0ms, 50ms, "a");
  log_training(sides.next, 0ms, 50ms, "a", [](int step) { return step > 90 ? 1.2 : 9.0; });
  CHECK(sides.compare().code == 0);
  CHECK(sides.compare({"--max-loss-rise", "25%"}).code == 0);
  CHECK(sides.compare({"--max-loss-rise", "15%"}).code == 1);
  CHECK(sides.compare({"--max-loss-rise", "15%", "--loss", "ppl"}).code == 4);
  log_training(sides.next, 0ms, 50ms, "a", [](int step) { return step == 33 ? NAN : 1.0; });
  CHECK(sides.compare().code == 1);
  CHECK_HAS(sides.compare().out, "loss is not finite");
}

TEST_CASE("a change comes with each difference in context") {
  const BaseAndNew sides({100}, {});
  const std::string log = read_file(sides.base);
  sides.folder.write(
      "base", replaced(log, R"("libraries":[])", R"("libraries":["/lib/libopenblas.so.0"])"));
  sides.folder.write("new",
                     replaced(log, R"("libraries":[])", R"("libraries":["/opt/libmkl_rt.so.2"])"));
  CHECK_HAS(sides.compare().out, "BLAS: OpenBLAS → MKL");
}

TEST_CASE("the base's own runs among the new ones do not hide a regression") {
  const BaseAndNew sides({100, 101, 102}, {90, 91, 92});
  sides.folder.write("new", read_file(sides.base) + read_file(sides.next));
  CHECK(sides.compare().code == 1);
  CHECK_HAS(sides.compare().out, "also in BASE: 3 runs");
}

TEST_CASE("a text log that stalls at a rate of 0 never passes") {
  const Folder folder;
  const std::string lines = "ips: 9\nips: 9\nips: 9\n";
  const Outcome outcome = command(
      {"compare", folder.write("base", lines), folder.write("new", lines + "ips: 0\nips: 0\n")});
  CHECK(outcome.code == 4);
  CHECK_HAS(outcome.out, "a rate of 0 or less are left out: 2");
}
