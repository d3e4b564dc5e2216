// What the report's pictures show, read from the page's text.
#include "support/nights.hpp"

using namespace test;

namespace {

/// Two runs for each value of `K`, the second 1 sample/s faster.
std::string log_sweep(const std::string& path, const std::map<std::string, double>& rates) {
  for (const auto& setting : rates) {
    log_runs(path, {setting.second, setting.second + 1}, [&](auto& options) {
      options.tags = {{"sweep", "K=" + setting.first}};
    });
  }
  return path;
}

std::string text_log(int records, int dip_at, const char* dip) {
  std::string text;
  for (int record = 0; record < records; ++record) text += record == dip_at ? dip : "ips: 50000\n";
  return text;
}

}  // namespace

TEST_CASE("many nights are drawn as a history, with the change marked") {
  const Folder folder;
  const Nights nights{
      "train", 60, [](int night, MadeUpRun& run) { run.step_time = night < 38 ? 9200us : 10ms; }};
  const std::string page = page_of({nights.write(folder)});
  for (const char* part :
       {"samples/s by commit", "a change of -8.0%", "c38 (2026-02-08)", ">slower<"})
    CHECK_HAS(page, part);
}

TEST_CASE("runs of two batch sizes under one name are kept apart") {
  const Folder folder;
  for (int run = 0; run < 6; ++run) {
    Logger rig(folder / "log");
    rig.open();
    rig.steps(20, run % 2 == 0 ? 32 : 256, 100ms);
  }
  const std::string page = page_of({folder / "log"});
  CHECK_HAS(page, "320.0 <small>");
  CHECK_HAS(page, "2560 <small>");
  const Json entries =
      Json::parse(command({"export", "--format", "github-benchmark", folder / "log"}).out);
  REQUIRE(entries.size() == 2);
  CHECK(entries[0].at("name") != entries[1].at("name"));
  CHECK(entries[0].at("value").get<double>() == about(320));
  CHECK(entries[1].at("value").get<double>() == about(2560));
}

TEST_CASE("a sweep over words gets bars, and one over a number a curve in its order") {
  const Folder folder;
  const std::string bars = page_of({log_sweep(folder / "words", {{"a", 100}, {"b", 200}})});
  CHECK_HAS(bars, "best with K=b");
  CHECK_HAS(bars, "K=a: 100.5 samples/s");

  const std::string curve =
      page_of({log_sweep(folder / "numbers", {{"1", 100}, {"16", 200}, {"4", 300}})});
  const std::size_t values = curve.find("<li data-x", curve.find("samples/s over K"));
  REQUIRE(values != std::string::npos);
  CHECK(in_order(curve.substr(values), "100.5", "300.5"));
  CHECK(in_order(curve.substr(values), "300.5", "200.5"));
}

TEST_CASE("two sweeps are compared setting by setting") {
  const Folder folder;
  const std::string base = log_sweep(folder / "base", {{"a", 100}, {"b", 200}});
  const std::string next = log_sweep(folder / "new", {{"a", 100}, {"b", 100}});
  const std::string page = page_of({next, "--baseline", base});
  CHECK(occurrences(page, ">regression</strong>") == 2);  // In the overview, and in its part.
  CHECK(in_order(page, "K=b", "K=a"));
  CHECK_LACKS(page, "unusable");
}

TEST_CASE("the lowest point is labelled, also in a million records, and the page stays small") {
  const Folder folder;
  CHECK_HAS(page_of({folder.write("short", text_log(50, 30, "ips: 23077\n"))}), "lowest: 23077");
  const std::string page =
      page_of({folder.write("long", text_log(1'000'000, 700'000, "ips: 36000\n"))});
  CHECK_HAS(page, "lowest: 36000");
  CHECK(page.size() < 100'000);
}

TEST_CASE("a baseline shows under a line that coincides with it, or its absence is explained") {
  const Folder folder;
  const std::string base = log_runs(folder / "base", {100});
  const std::string next = log_runs(folder / "new", {100});
  CHECK_HAS(page_of({next, "--baseline", base}), R"(stroke-width="6")");
  const std::string saved = folder.write("saved", command({"summary", "--json", base}).out);
  CHECK_HAS(page_of({next, "--baseline", saved}), "a saved summary has only its mean");
}

TEST_CASE("bars are of all judged runs, and a finding says in how many it was made") {
  const Folder folder;
  for (const Duration read : {50ms, 70ms, 0ms}) {
    Logger rig(folder / "new");
    rig.options.quiet.clear();
    rig.open();
    rig.steps(100, 100, 100ms, read);
  }
  const std::string page = page_of({folder / "new"});
  for (const char* part : {"mean of 3 runs", "reader 40 ms", "in 2 of 3 runs, last in that of 20"})
    CHECK_HAS(page, part);
}

TEST_CASE("a newest run that died in warm-up hides neither the good runs nor their unit") {
  const Folder folder;
  MadeUpRun run;
  run.adjust = [](auto& options) { options.unit = "images"; };
  Strings logs{run.log()};
  run.start_seconds = 60;
  logs.push_back(run.log());
  logs.back().resize(logs.back().find('\n') + 1);
  const std::string page = page_of({write_logs(folder, "logs", logs)});
  CHECK_HAS(page, "images/s over steps");
  CHECK_HAS(page, "2 runs, of which 1 gave no usable rate");
  CHECK_LACKS(page, "steps/s");
}

TEST_CASE("the axis of a loss fits its fall, and a NaN is marked") {
  const Folder folder;
  MadeUpRun run;
  run.loss_at = [](int step) { return 5.54 - 0.13 * step / 110; };
  CHECK_HAS(page_of({folder.write("falls", run.log())}), ">5.45</text>");
  run.loss_at = [](int step) { return step < 75 ? 2 : NAN; };
  CHECK_HAS(page_of({folder.write("diverges", run.log())}), "not finite by step 80");
}
