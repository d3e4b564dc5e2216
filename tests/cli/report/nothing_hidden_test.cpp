// Whatever a folder holds, the page has all that the commands say of it, and the newest run first.
#include <random>

#include "model/metric.hpp"
#include "output/document.hpp"
#include "support/nights.hpp"

using namespace test;

namespace {

/// Gives the records of a log the memory that a function of the step says.
std::string with_memory(const std::string& log, double start_mib, double mib_per_step) {
  std::string text;
  for (const std::string& line : lines_of(log)) {
    auto record = nlohmann::ordered_json::parse(line);
    const bool is_summary = record.at("type") == "summary";
    if (is_summary || record.at("type") == "interval") {
      const double step = record.at(is_summary ? "steps" : "step");
      const std::int64_t bytes = std::llround((start_mib + mib_per_step * step) * (1 << 20));
      record["memory_bytes"] = bytes;
      if (is_summary) record["resources"]["peak_memory_bytes"] = bytes;
      if (mib_per_step > 0)
        record["memory_growth"] = {
            {"bytes_per_step", mib_per_step * (1 << 20)}, {"limit", "cgroup"}, {"limit_step", 115}};
    }
    text += record.dump() + '\n';
  }
  return text;
}

MadeUpRun with_findings(MadeUpRun run) {
  run.adjust = [before = run.adjust](stepmeter::Options& options) {
    if (before) before(options);
    options.quiet = "unoptimised_build,cpu_contended,cpu_throttled";
  };
  return run;
}

/// Runs minutes, hours or days apart. Some are killed, leak, read slowly or are resumed.
Strings mixed_logs(std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  const auto log_of = [&](MadeUpRun run, bool is_killed) {
    const Duration read = below(3) == 0 ? (5 + below(20)) * 1ms : 0ms;
    run.before_step = [read](Rig& rig, int) { rig.wait(read); };
    run = with_findings(run);
    return is_killed ? with_memory(run.killed_log(), 100, below(2) * (1 + below(9)))
                     : with_memory(run.log(), 100 + below(50), 0);
  };
  Strings logs;
  int start = 0;
  for (int piece = below(8); piece >= 0; --piece) {
    start += std::array{500, 4 * 3600, 86'400}[random() % 3];
    const bool is_resumed = below(4) == 0;
    logs.push_back(log_of(attempt_at(1, 60, start), is_resumed || below(5) == 0));
    if (is_resumed) logs.push_back(log_of(attempt_at(51, 100, start += 200), below(4) == 0));
  }
  return logs;
}

std::string headline_of(const std::string& page) {
  const std::size_t begin = page.find("<p class=\"rate\">") + 16;
  return replaced(page.substr(begin, page.find("</small>", begin) - begin), "<small>", "");
}

}  // namespace

TEST_CASE("on mixed folders, every finding, verdict and goodput of a command is on the page") {
  std::mt19937 random(33);
  for (int trial = 0; trial < 30; ++trial) {
    CAPTURE(trial);
    const Strings logs = mixed_logs(random);
    const Folder folder;
    const std::string path = write_logs(folder, "logs", logs);
    const std::string metric = std::array{"ips", "memory", "p50"}[random() % 3];
    const std::string page = page_of({path, "--metric", metric});

    const Json runs = Json::parse(command({"summary", "--json", path}).out).at("runs");
    for (const Json& run : runs) {
      for (const Json& finding : run.at("findings"))
        CHECK_HAS(page, stepmeter::cli::markup_escaped(finding.at("message").get<std::string>()));
    }
    for (const Json& finding : runs.back().at("findings"))
      CHECK(in_order(page, "<strong>" + finding.at("id").get<std::string>(), "<figure>"));

    const Json history = json_from({"history", path, "--metric", metric}).at("histories").at(0);
    const std::string verdict = history.at("verdict");
    CHECK_HAS(page, '>' + (verdict == "slower" && metric == "memory" ? "larger" : verdict) + '<');
    const Strings goodput = lines_of(command({"goodput", path}).out);
    for (const std::string& line : goodput) {
      if (line.rfind("train: goodput", 0) == 0) CHECK_HAS(page, line);
    }
    const Json& newest = history.at("points").back();
    const bool is_alone = logs.size() == 1 || occurrences(page, "\"about\">At ") > 0;
    if (is_alone && !newest.at("value").is_null())
      CHECK(headline_of(page) ==
            stepmeter::cli::Metric(metric).format(newest.at("value"), "samples"));
  }
}

TEST_CASE("beside yesterday's good run, today's killed one shows its leak and its forecast") {
  const Folder folder;
  const std::string page = page_of(
      {write_logs(folder, "logs",
                  {with_memory(attempt_at(1, 110, 0).log(), 100, 0),
                   with_memory(with_findings(attempt_at(1, 110, 86'400)).killed_log(), 100, 10)})});
  CHECK(in_order(page, "at about step 115", "<figure>"));
  CHECK(in_order(page, "Where a step", "Memory over steps"));
  CHECK(in_order(page, "Memory over steps", "samples/s over steps"));
  CHECK_HAS(page, "step 110: 1.172 GiB");
  CHECK_LACKS(page, "No findings");
}

TEST_CASE("after a good run of the same night, the figure is that of the one that failed") {
  MadeUpRun failed = attempt_at(1, 110, 60);
  failed.step_time = 200ms;
  const Folder folder;
  CHECK(headline_of(page_of(
            {write_logs(folder, "logs", {attempt_at(1, 30, 0).log(), failed.killed_log()})})) ==
        "160.0 samples/s");
}

TEST_CASE("a training whose first attempt ran out of memory shows that finding first") {
  const Folder folder;
  const std::string page =
      page_of({write_logs(folder, "logs",
                          {with_memory(with_findings(attempt_at(1, 110, 0)).killed_log(), 100, 10),
                           attempt_at(101, 200, 100).log()})});
  CHECK(in_order(page, "probably run out of memory", "<figure>"));
  CHECK_LACKS(page, "class=\"bad\"");
}

TEST_CASE("of two ranks, the memory of the one that grows is drawn") {
  MadeUpRun run;
  run.world_size = 2;
  const Strings ranks = run.rank_logs();
  const Folder folder;
  const std::string page = page_of({write_logs(
      folder, "logs", {with_memory(ranks[0], 5000, 0), with_memory(ranks[1], 100, 1)})});
  CHECK_HAS(page, "on rank 1, which grows fastest");
  CHECK_HAS(page, "step 100: 200.0 MiB");
}

TEST_CASE("a rise in memory is called one, and its axis has round labels") {
  Strings logs;
  for (int night = 0; night < 12; ++night)
    logs.push_back(
        with_memory(attempt_at(1, 30, night * seconds_per_day).log(), night < 6 ? 1430 : 1900, 0));
  const Folder folder;
  const std::string page = page_of({write_logs(folder, "logs", logs), "--metric", "memory"});
  CHECK(headline_of(page) == "1.855 GiB");
  for (const char* part : {">larger<", "> a rise<", ">1600 MiB<"}) CHECK_HAS(page, part);
  CHECK_LACKS(page, "slowdown");
}

TEST_CASE("the largest phases are drawn, whatever their names") {
  const Folder folder;
  Logger rig(folder / "log");
  rig.open();
  for (int number = 0; number < 20; ++number) {
    const auto step = rig.meter.step(1);
    for (char name = 'a'; name <= 'q'; ++name) {
      const auto phase = rig.meter.phase(std::string(1, name));
      rig.wait(name == 'q' ? 64ms : 1ms);
    }
  }
  rig.meter.finish();
  CHECK_HAS(page_of({folder / "log"}), "> q 64 ms (80.0%)");
}

TEST_CASE("each line and readout says whose it is") {
  const Folder folder;
  const std::string next = log_runs(folder / "new", {100, 200});
  CHECK_HAS(page_of({next}), "run 2 200.0, run 1 100.0");
  CHECK_HAS(page_of({next, "--baseline", log_runs(folder / "base", {50})}),
            "baseline 50.00, new run 2 200.0, new run 1 100.0");
}
