// Slow steps and findings, as the command gives them for finished and for killed runs.
#include "export/curve_values.hpp"
#include "log/inputs.hpp"
#include "support/made_up_jobs.hpp"

using namespace test;

namespace {

namespace cli = stepmeter::cli;

using Loop = std::function<void(Rig&, int)>;

std::string log_of_loop(int steps, const Loop& loop,
                        const std::function<void(Rig&)>& prepare = {}) {
  const Folder folder;
  Logger rig(folder / "log");
  rig.options.quiet = "unoptimised_build,cpu_contended,cpu_throttled";
  if (prepare) prepare(rig);
  rig.open();
  for (int number = 1; number <= steps; ++number) loop(rig, number);
  rig.meter.finish();
  return started_at(read_file(folder / "log"), 10'800);  // At 03:00.
}

/// As `id: message` lines. A run that was killed must have the same ids.
std::string findings_in(const std::string& log) {
  const Folder folder;
  const auto run_in = [&](const std::string& text) {
    return Json::parse(command({"summary", "--json", folder.write("log", text)}).out)
        .at("runs")
        .at(0);
  };
  const Json run = run_in(log);
  CHECK(Json(finding_ids(run_in(without_last_line(log)))) == Json(finding_ids(run)));
  std::string text;
  for (const Json& finding : run.at("findings"))
    text += finding.at("id").get<std::string>() + ": " + finding.at("message").get<std::string>() +
            '\n';
  return text;
}

void check_one(const std::string& findings, const Strings& parts) {
  CHECK_MESSAGE(occurrences(findings, "\n") == 1, findings);
  for (const std::string& part : parts) CHECK_HAS(findings, part);
}

}  // namespace

TEST_CASE("one stall among 20,000 steps is told with its phase and its time of day") {
  std::function<void(Rig&)> prepare;
  SUBCASE("on the host") {}
  SUBCASE("with sync") {
    prepare = [](Rig& rig) { rig.options.sync = [] {}; };
  }
  const std::string log = log_of_loop(
      20'000,
      [](Rig& rig, int number) {
        const auto step = rig.meter.step(32);
        rig.wait(6ms);
        const auto phase = rig.meter.phase("backward");
        rig.wait(number == 12'007 ? 2004ms : 4ms);
      },
      prepare);
  const Folder folder;
  for (const std::string& text : {log, without_last_line(log)}) {
    const std::string path = folder.write("log", text);
    const Json steps =
        Json::parse(command({"summary", "--json", path}).out).at("runs").at(0).at("slow_steps");
    REQUIRE(steps.size() == (text == log ? 8 : 2));  // An interval tells only of its slowest.
    CHECK(steps[0].at("step") == 12'007);
    CHECK(steps[0].at("batch_ns") == 2010 * ms);
    CHECK(steps[0].at("elapsed_ns") == 122'070 * ms);
    CHECK(steps[0].at("phases").at("backward").at("ns") == 2004 * ms);
    CHECK(steps[1].at("step") == 1);
    for (const std::string& shown :
         {command({"summary", path}).out, command({"report", path, "-o", "-"}).out})
      CHECK_HAS(shown, "2.010 s, in the phase backward; it ended at 03:02:0");
  }
  CHECK(records_of(log, "interval").at(1200).at("slowest_step") == 12'007);
}

TEST_CASE("a stall on the device is a slow step, and the usual wait for it is not") {
  int waits = 0;
  const Json summary =
      records_of(
          log_of_loop(
              100, [](Rig& rig, int) { rig.step(1, 1ms); },
              [&](Rig& rig) { rig.options.sync = [&] { rig.wait(++waits == 5 ? 5s : 3s); }; }),
          "summary")
          .at(0);
  CHECK(summary.at("slow_steps").at(0).at("step") == 50);
  CHECK(summary.at("slow_steps").at(0).at("sync_ns") == 2000 * ms);
  CHECK(summary.at("slow_steps").at(1).at("batch_ns") == 1 * ms);
}

TEST_CASE("stalls in the reader are named as such, and are not called a slow reader") {
  check_one(findings_in(log_of_loop(500,
                                    [](Rig& rig, int number) {
                                      rig.meter.epoch((number + 94) / 100);
                                      rig.step(32, 100ms,
                                               number % 100 == 6 && number > 100 ? 3s : 0s);
                                    })),
            {"stalls: ", "the reader, in the first step of an epoch"});
  check_one(
      findings_in(log_of_loop(
          500, [](Rig& rig, int number) { rig.step(32, 100ms, number % 50 == 0 ? 3001ms : 1ms); })),
      {"stalls: ", "put evaluation and checkpoints in meter.pause()"});
}

TEST_CASE("stalls are put down to the part that most of them have, and not to the longest") {
  const std::string log = log_of_loop(500, [](Rig& rig, int number) {
    rig.step(32, number == 123 ? 20s : 90ms, number % 60 == 0 ? 4s : 10ms);
  });
  check_one(findings_in(log), {"stalls: ", "went to the reader"});
}

TEST_CASE("sequences that grow at a steady rate of tokens are no slowdown") {
  const auto growing = [](bool counts_tokens) {
    return findings_in(log_of_loop(896, [=](Rig& rig, int number) {
      auto step = rig.meter.step(1);
      rig.wait((128 + number) * 125us);
      if (counts_tokens) step.count("tokens", 128 + number);
    }));
  };
  CHECK(growing(true).empty());
  check_one(growing(false), {"slowing_down"});
}

TEST_CASE("a step with five times the samples is no stall for summary or for the dashboards") {
  for (const int log_every : {1, 10, 20}) {
    for (const int samples : {160, 32}) {
      const std::string log = log_of_loop(
          400,
          [=](Rig& rig, int number) {
            number % 20 == 3 ? rig.step(samples, 500ms) : rig.step(32, 100ms);
          },
          [=](Rig& rig) { rig.options.log_every = log_every; });
      INFO(log_every, " steps in an interval, ", samples, " samples");
      const Folder folder;
      const std::string path = folder.write("log", log);
      CHECK(occurrences(command({"summary", path}).out, "- stalls: 20 of 400") == (samples == 32));
      cli::Needs needs;
      needs.intervals = cli::KeptIntervals::all;
      const cli::Jobs jobs = cli::read_jobs({path}, {}, needs);
      cli::JobCurve curve(jobs.front());
      cli::CurveValues values(curve.run().options);
      double stalls = -1;
      while (const auto point = curve.next()) {
        for (const auto& [name, value] : values.of(*point))
          stalls = name == cli::stalls_name ? value : stalls;
      }
      CHECK(stalls == (samples == 32 ? 20 : 0));
    }
  }
}

TEST_CASE("a stall in every interval is found in a killed run too") {
  check_one(findings_in(log_of_loop(
                300, [](Rig& rig, int number) { rig.step(32, number % 10 == 4 ? 1s : 100ms); })),
            {"stalls: 30 of 300 steps take 47.4%"});
}

TEST_CASE("a killed run's slow phase and its time outside the steps are found too") {
  const std::string findings = findings_in(log_of_loop(600, [](Rig& rig, int number) {
    rig.wait(number % 100 == 1 ? 3s : 0s);
    rig.meter.epoch((number - 1) / 100);
    const auto step = rig.meter.step(32);
    rig.wait(20ms);
    const auto phase = rig.meter.phase("update");
    rig.wait(number > 300 ? 70ms : 10ms);
  }));
  CHECK_HAS(findings, "went to the phase update");
  CHECK_HAS(findings, "time_outside_steps: ");
}

TEST_CASE("a text log gets no advice that only a program with a meter could follow") {
  std::string text;
  for (int line = 0; line < 100; ++line)
    text += line < 10 || line > 85 ? "ips: 40\n" : "ips: 100\n";
  const Folder folder;
  const std::string out = command({"summary", folder.write("log", text)}).out;
  for (const char* part : {"--skip 10", "slowing_down: after record 86"}) CHECK_HAS(out, part);
  for (const char* part : {"STEPMETER_", "step.count()", "meter.", "profile"})
    CHECK_LACKS(out, part);
}

TEST_CASE("with sync, a slow read may be a wait for the device") {
  check_one(findings_in(log_of_loop(
                100, [](Rig& rig, int) { rig.step(32, 10ms, 90ms); },
                [](Rig& rig) { rig.options.sync = [] {}; })),
            {"reader_bound", "may be waiting for the device", "STEPMETER_LOG_EVERY=1"});
}

TEST_CASE("slow steps after pauses or after a window are told with both rates") {
  const auto pausing = [](Duration after) {
    return findings_in(log_of_loop(1000, [=](Rig& rig, int number) {
      rig.step(32, number > 200 && (number - 1) % 200 < 20 ? after : 100ms);
      if (number % 200 != 0) return;
      const auto pause = rig.meter.pause("checkpoint");
      rig.wait(5s);
    }));
  };
  check_one(pausing(200ms),
            {"slow_after_pause: after 4 of 4 pauses", "from 320.0 to 160.0 samples/s"});
  CHECK(pausing(100ms).empty());
  const auto profiled = [](Duration after) {
    return findings_in(log_of_loop(
        300, [=](Rig& rig, int number) { rig.step(32, number < 100 ? 100ms : after); },
        [](Rig& rig) { rig.options.profile = "100:110"; }));
  };
  check_one(profiled(115ms), {"slow_after_window", "from 320.0 to 278.3 samples/s"});
  CHECK(profiled(100ms).empty());
}

TEST_CASE("an impossible MFU and a log that would fill a disk are findings") {
  check_one(findings_in(log_of_loop(
                100, [](Rig& rig, int) { rig.step(32, 1s); },
                [](Rig& rig) { rig.options.flops_per_sample = rig.options.peak_flops = 1e12; })),
            {"mfu_impossible: MFU is 3200.0%"});
  check_one(findings_in(log_of_loop(2000, [](Rig& rig, int) { rig.step(32, 100us); })),
            {"logs_too_often", "1000 records a second", "STEPMETER_LOG_EVERY=10000"});
}

TEST_CASE_FIXTURE(Rig, "a run that resumes inside a window says so") {
  options.profile = "100:110";
  options.first_step = 105;
  open();
  steps(20, 1, 1ms);
  CHECK_HAS(finish().findings.at(0).message, "resumes inside the window 100:110");
}

TEST_CASE(
    "ranks that are late in turn lose half of their time, and the slow step is the late one's") {
  const auto job_of = [](Duration late, Duration transfer_time) {
    const Folder folder;
    for (int rank = 0; rank < 4; ++rank) {
      Logger rig(folder / std::to_string(rank), rank, 4);
      rig.open();
      for (int number = 1; number <= 200; ++number) {
        const Duration lateness = number == 6 ? 2 * late : late;
        const auto step = rig.meter.step(32);
        rig.wait(100ms + (number % 4 == rank ? lateness : 0ms));
        const auto transfer = rig.meter.transfer("gradients", 1000);
        rig.wait(transfer_time + (number % 4 == rank ? 0ms : lateness));
      }
    }
    return only_run(folder.path());
  };
  const Json job = job_of(100ms, 0ms);
  CHECK_HAS(job.at("findings").dump(), R"("message":"50.1% of the time is spent waiting)");
  CHECK(job.at("slow_steps").at(0).at("step") == 6);
  CHECK(job.at("slow_steps").at(0).at("rank") == 2);
  CHECK(job_of(0ms, 100ms).at("findings").empty());
}
