// Memory in every command, from trainers that really take it.
#include <sys/mman.h>

#include "stepmeter/prose/quantities.hpp"
#include "support/background.hpp"
#include "support/made_up_jobs.hpp"

using namespace test;

namespace {

Strings memory_trainer(const std::string& flag, const std::string& value,
                       const char* steps = "200") {
  return {program("made_up_trainer"), "--exact", "1", flag, value, "--steps", steps};
}

std::string logged_with(const std::string& path, const Strings& trainer, Variables variables = {}) {
  variables.insert({{"STEPMETER_LOG", path}, {"STEPMETER_TEXT", "off"}});
  REQUIRE(run(trainer, variables).code == 0);
  return path;
}

Json training_run(const std::string& path) {
  const Json runs = json_from({"summary", path}).at("runs");
  for (const Json& each : runs) {
    if (each.at("name") == "train") return each;
  }
  return {};
}

/// A sanitizer keeps up to an eighth more for its own use, and that is growth too.
void check_growth_in(const std::string& text, const std::string& who, double planted_kib) {
  const std::string words = who + ": memory grows by ";
  REQUIRE_MESSAGE(occurrences(text, words) > 0, text);
  std::size_t length = 0;
  const std::string rest = text.substr(text.find(words) + words.size());
  const double kib = std::stod(rest, &length);
  CHECK(rest.substr(length, 13) == " KiB per step");
  CHECK(kib >= 0.99 * planted_kib);
  CHECK(kib <= 1.125 * planted_kib);
}

}  // namespace

#ifndef UNDER_SANITIZERS  // AddressSanitizer cannot start under such a limit.
TEST_CASE("a run that ulimit kills is explained, and its end was forecast at half-time") {
  const Folder folder;
  Strings words = memory_trainer("--leak-kb", "300", "1000");
  words.insert(words.begin(),
               {"sh", "-c", R"(ulimit -c 0 && ulimit -v 200000 && exec "$@")", "sh"});
  CHECK(run(words, {{"STEPMETER_LOG", folder / "log"}}).code == -SIGABRT);
  std::vector<Json> intervals = records_of(read_file(folder / "log"), "interval");
  intervals.erase(
      std::remove_if(intervals.begin(), intervals.end(),
                     [&](const Json& each) { return each.at("run") != intervals[0].at("run"); }),
      intervals.end());
  const Json growth = intervals.at(intervals.size() / 2).at("memory_growth");
  CHECK(growth.at("limit") == "ulimit");
  CHECK(growth.at("bytes_per_step").get<double>() == doctest::Approx(300 << 10).epsilon(0.02));
  CHECK(growth.at("limit_step").get<double>() ==
        doctest::Approx(intervals.back().at("step").get<double>()).epsilon(0.05));
  const std::string text = command({"summary", folder / "log"}).out;
  CHECK_HAS(text, "MiB at the last record");
  CHECK_HAS(text, "the limit set by ulimit");
  CHECK_HAS(text, "the run has probably run out of memory");
}
#endif

TEST_CASE("a leak that is freed before the end is found, and pages of a mapped file are none") {
  const Folder folder;
  constexpr std::size_t piece = 1 << 18;
  const std::string data = folder.write("data", std::string(200 * piece, 'x'));
  const auto growth_with = [&](int flags) {
    const int file = open(data.c_str(), O_RDONLY);
    auto* pages = static_cast<volatile char*>(
        mmap(nullptr, 200 * piece, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, file, 0));
    close(file);
    Rig rig;
    rig.open();
    for (std::size_t at = 0; at < 195 * piece; at += 4096) {
      if (const char byte = pages[at]; byte == 0) pages[at] = 1;
      if (at % piece == 0) rig.step(1, 10ms);
    }
    munmap(const_cast<char*>(pages), 200 * piece);
    return rig.finish().memory_growth.has_value();
  };
  CHECK(growth_with(MAP_ANONYMOUS));
  CHECK(!growth_with(0));
}

TEST_CASE("the gate shows a leak unasked, and fails on memory when asked") {
  const Folder folder;
  const std::string base = logged_with(folder / "base", memory_trainer("--leak-kb", "0"));
  const std::string next = logged_with(folder / "new", memory_trainer("--leak-kb", "300"));
  const auto compare = [&](const std::string& other, Strings flags) {
    flags.insert(flags.begin(), {"compare", base, other, "--name", "train"});
    return command(flags);
  };
  const Outcome unasked = compare(next, {});
  CHECK(unasked.code == 0);
  CHECK_HAS(unasked.out, "peak memory");
  CHECK_HAS(unasked.out, "NEW has the finding memory_growing");
  CHECK_LACKS(compare(base, {}).out, "memory");
  CHECK(compare(next, {"--max-memory-rise", "10%"}).code == 1);
  CHECK(compare(base, {"--max-memory-rise", "10%"}).code == 0);
  const Outcome by_metric = compare(next, {"--metric", "memory"});
  CHECK(by_metric.code == 1);
  CHECK_HAS(by_metric.out, " MiB (1 run)");
  CHECK_LACKS(by_metric.out, "time per step");

  const std::string lacking =
      folder.write("lacking", replaced(read_file(base), "peak_memory_bytes", "other"));
  for (const Strings& flags : {Strings{"--metric", "memory"}, {"--max-memory-rise", "10%"}}) {
    const Outcome outcome =
        command({"compare", lacking, next, "--name", "train", flags[0], flags[1]});
    CHECK(outcome.code == 4);
    CHECK_HAS(outcome.out, "has no peak memory");
  }
}

TEST_CASE("ab, sweep and history judge memory") {
  const Folder folder;
  int count = 0;
  const auto ab = [&](Strings words, const char* megabytes) {
    words.insert(words.begin(), {"ab", "--out", folder / std::to_string(++count)});
    words.emplace_back("--");
    for (const Strings& part :
         {memory_trainer("--keep-mb", "50"), {"--vs"}, memory_trainer("--keep-mb", megabytes)})
      words.insert(words.end(), part.begin(), part.end());
    return command(words);
  };
  CHECK(ab({"--max-memory-rise", "20%"}, "100").code == 1);
  CHECK_HAS(page_of({folder / "1"}), "which is beyond --max-memory-rise 20.0%");
  CHECK(ab({"--max-memory-rise", "20%"}, "50").code == 0);
  CHECK(ab({"--metric", "memory"}, "100").code == 1);

  const Outcome sweep = command({"sweep", "--out", folder / "sweep", "--metric", "memory",
                                 "--param", "mb=60,20", "--repeat", "2", "--json", "--",
                                 program("made_up_trainer"), "--exact", "1", "--keep-mb", "{mb}"});
  CHECK(Json::parse(sweep.out).at("best").at("mb") == "20");

  for (int night = 0; night < 12; ++night) {
    MadeUpRun run;
    run.start_seconds = 86'400L * night;
    const std::string peak = night < 6 ? "104857600" : "209715200";
    folder.write("nights/" + std::to_string(night),
                 replaced(run.log(), R"("peak_memory_bytes":)",
                          R"("peak_memory_bytes":)" + peak + R"(,"real":)"));
  }
  const std::string history = command({"history", folder / "nights", "--metric", "memory"}).out;
  CHECK_HAS(history, "train: larger");
  CHECK_HAS(history, "+100.0%");
  CHECK_HAS(history, "latest 200.0 MiB");
}

TEST_CASE("a job's memory is that of its largest rank, which every view names") {
  const Folder folder;
  for (const std::string rank : {"0", "1", "2"}) {
    logged_with(
        folder / ("logs/" + rank), memory_trainer("--leak-kb", rank == "1" ? "400" : "0"),
        {{"STEPMETER_RANK", rank}, {"STEPMETER_WORLD_SIZE", "3"}, {"STEPMETER_JOB", "job"}});
  }
  const std::string logs = folder / "logs";
  const Json job = training_run(logs);
  CHECK(job.at("memory_rank") == 1);
  CHECK(job.at("resources").at("peak_memory_bytes") > 200 * 400 << 10);
  check_growth_in(job.at("findings").dump(), "rank 1", 400);
  CHECK_HAS(command({"summary", logs}).out, "at peak, on the largest rank, 1");
  const std::string page = page_of({logs});
  CHECK_HAS(page, "Memory over steps, on rank 1, which grows fastest");
  CHECK_HAS(page, stepmeter::detail::memory_text(job.at("memory_bytes").get<double>()));
  const std::string csv = command({"export", "--format", "intervals", logs}).out;
  CHECK_HAS(csv, "memory/bytes,memory/largest_rank");
  CHECK_HAS(csv, ',' + job.at("memory_bytes").dump() + ",1");
}

TEST_CASE("watch warns of a leak while the run goes on, by page and by log") {
  const Folder folder;
  for (const std::string live : {"1", "0"}) {
    const std::string log = folder / live;
    const Background trainer({"env", "STEPMETER_LOG=" + log, "STEPMETER_LIVE=" + live,
                              program("made_up_trainer"), "--exact", "1", "--leak-kb", "800",
                              "--work", "9000", "--fault", "hang-late"});
    CHECK(comes_true([&] { return occurrences(read_file(log), R"("step":110,)") > 0; }));
    const Outcome outcome = command(
        {"watch", "--once", log, "--name", "train", "--prometheus", folder / "metrics.prom"});
    CHECK(outcome.code == 0);
    check_growth_in(outcome.out, "train", 800);
    CHECK_HAS(read_file(folder / "metrics.prom"), "stepmeter_memory_growth_bytes_per_step{");
    CHECK_HAS(read_file(folder / "metrics.prom"), "stepmeter_memory_bytes{");
  }
}
