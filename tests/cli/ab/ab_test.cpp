// `stepmeter ab` on real processes. Their clocks are manual wherever a figure is checked.
#include <sched.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "support/ab.hpp"
#include "support/background.hpp"
#include "support/mpi.hpp"

using namespace test;

namespace {

bool is_alive(const std::string& pid) {
  return kill(std::stoi(pid), 0) == 0 &&
         occurrences(read_file("/proc/" + pid + "/stat"), ") Z") == 0;
}

}  // namespace

TEST_CASE_FIXTURE(Ab, "three whole pairs that settle a slowdown are all that is run") {
  const Json result = run({}, exact_trainer(), exact_trainer({"--work", "1250"}));
  CHECK(outcome.code == 1);
  CHECK(result.at("turns") == false);
  CHECK(result.at("whole_pairs") == 3);
  CHECK(json_from({
                      "summary",
                      folder / "out",
                  })
            .at("runs")
            .size() == 2 * 3 * 2);
}

TEST_CASE_FIXTURE(Ab, "turns follow whole pairs that leave it open, and both feed the range") {
  // Whole runs are 10% faster and slower in turn. Turns are all but exact.
  const std::string script = folder.write("new", R"sh(echo >>"$0.runs"; count=$(wc -l <"$0.runs")
[ -n "$STEPMETER_TURNS" ] && work=$((1000 + count)) || work=$((900 + count % 2 * 200))
exec "$1" --exact 1 --work $work)sh");
  const Json result = run({}, exact_trainer(), {"sh", script, program("made_up_trainer")});
  CHECK(outcome.code == 0);
  CHECK(result.at("turns") == true);
  CHECK(result.at("whole_pairs") == 3);
  CHECK(result.at("pairs").size() == 3 + 3);
  CHECK(result.at("pairs").at(1).get<double>() == about(1000.0 / 900 - 1));
  CHECK_HAS(page_of({folder / "out"}), "3, taking turns, after 3 of whole runs");
}

TEST_CASE_FIXTURE(Ab, "a slowdown is settled in turns, beside an idle meter, and report draws it") {
  const Json result = run({"--tolerance", "1%", "--turn-ms", "10"}, exact_trainer(),
                          exact_trainer({"--work", "1250"}));
  CHECK(outcome.code == 1);
  CHECK(result.at("turns") == true);
  REQUIRE(result.at("pairs").size() == 3);
  for (const Json& change : result.at("pairs")) CHECK(change.get<double>() == about(-0.2));
  CHECK(result.at("comparisons").at(0).at("name") == "train");
  CHECK(result.at("comparisons").at(0).at("time_changes").at(0).at("new").get<double>() ==
        about(0.00125));

  const std::string page = command({"report", folder / "out", "-o", "-"}).out;
  CHECK(occurrences(page, "<section>") == 1);
  CHECK_HAS(page, ">regression<");
  CHECK_HAS(page, "3, taking turns");
  CHECK(occurrences(page, ": -20.0%") == 3);
}

TEST_CASE_FIXTURE(Ab, "sides may differ in batch and in steps, and sit in a wrapper script") {
  const Json result = run({"--pairs", "2", "--turn-ms", "10"}, exact_trainer(),
                          {"sh", "-c", R"("$0" --exact 1 --batch 64 --work 2000 --steps 177; true)",
                           program("made_up_trainer")});
  CHECK(outcome.code == 0);
  CHECK(result.at("turns") == true);
  CHECK(result.at("pairs") == Json{0, 0});
}

TEST_CASE_FIXTURE(Ab, "turns close no interval, so work that is done for the log costs no more") {
  const Json result = run({"--pairs", "1", "--turn-ms", "10"}, exact_trainer(),
                          exact_trainer({"--log-work", "1000"}), {{"STEPMETER_LOG_EVERY", "100"}});
  CHECK(result.at("turns") == true);
  CHECK(judged_in_turns(1).at("batch_ns") == 293 * ms);
}

TEST_CASE_FIXTURE(Ab,
                  "the first step of each turn is logged as a lead-in, and turns vary in length") {
  std::set<std::int64_t> counts;
  run({"--pairs", "8", "--turn-ms", "4"}, exact_trainer(), exact_trainer());
  for (int pair = 1; pair <= 8; ++pair) {
    const Json lead_ins = judged_in_turns(pair).at("lead_ins");
    const std::int64_t steps = lead_ins.at("steps");
    CHECK(steps >= 290 / 6);
    CHECK(steps <= 290 / 2);
    CHECK(lead_ins.at("batch_ns") == steps * ms);
    counts.insert(steps);
  }
  CHECK(counts.size() > 1);
}

TEST_CASE_FIXTURE(Ab, "work that outlasts its step is a regression, however it is awaited" *
                          takes_long()) {
  const Strings base{
      program("made_up_trainer"), "--steps", "30", "--work", "0", "--sleep-us", "10000"};
  for (const auto& [await, depth] : Variables{{"block", "1"}, {"spin", "1"}, {"poll", "4"}}) {
    Strings next = base;
    next.insert(next.end(), {"--queue-us", "40000", "--await", await, "--depth", depth});
    const Json result = run({"--no-stacks"}, base, next);
    CHECK(result.at("verdict") == "regression");
    CHECK(result.at("comparisons").at(0).at("change") < -0.25);
  }
}

TEST_CASE_FIXTURE(Ab,
                  "a busy thread, child or neighbour in its own script is not the host's doing" *
                      takes_long()) {
  const Strings base{"taskset", "-c", std::to_string(sched_getcpu()), program("made_up_trainer")};
  Strings next = base;
  SUBCASE("thread") { next.insert(next.end(), {"--rival", "thread"}); }
  SUBCASE("child") { next.insert(next.end(), {"--rival", "child"}); }
  SUBCASE("neighbour") {
    next.insert(next.end() - 1, {"sh", "-c", R"(while :; do :; done & "$0" --steps 600)"});
  }
  const Json result =
      run({"--pairs", "1", "--whole-runs", "--no-stacks"}, base, next).at("comparisons").at(0);
  CHECK(result.at("change").is_number());
  CHECK(result.at("wall_change").is_null());
}

TEST_CASE_FIXTURE(Ab, "runs that would not fit the budget are cut short" * takes_long()) {
  const Strings endless{
      program("made_up_trainer"), "--steps", "1000000", "--work", "0", "--sleep-us", "2000"};
  Strings slower = endless;
  slower.back() = "20000";
  Strings flags{"--budget", "20", "--no-stacks"};
  SUBCASE("with no --steps") {}
  SUBCASE("with too many") { flags.insert(flags.end(), {"--steps", "100000"}); }
  const Json result = run(flags, endless, slower);
  CHECK(result.at("verdict") == "regression");
  CHECK_HAS(result.at("comparisons").at(0).at("notes").dump(), "cut short");
  CHECK_LACKS(command({"summary", folder / "out"}).out, "incomplete");
}

TEST_CASE_FIXTURE(Ab, "a stuck program has hung, although it keeps printing" * takes_long()) {
  const Json result = run({"--pairs", "3"}, exact_trainer(), exact_trainer({"--fault", "chatter"}));
  CHECK(outcome.code == 4);
  CHECK_HAS(result.at("comparisons").at(0).at("reasons").dump(), "NEW failed: it hung");
}

TEST_CASE_FIXTURE(Ab, "a crash after a sound pair in turns is the program's own") {
  const Json result = run({"--turn-ms", "10"}, exact_trainer(),
                          {"sh", "-c", R"(echo >>"$1"; [ $(wc -l <"$1") != 3 ] && "$0" --exact 1)",
                           program("made_up_trainer"), folder / "runs"});
  CHECK(outcome.code == 4);
  CHECK_HAS(result.at("comparisons").at(0).at("reasons").dump(), "NEW failed: exit code 1");
}

TEST_CASE_FIXTURE(Ab, "a side that crashes, hangs or diverges gives its cause" * takes_long()) {
  for (const auto& [fault, cause] : Variables{{"crash", "NEW failed: killed by signal 9"},
                                              {"hang", "NEW failed: it hung"},
                                              {"nan", "loss is not finite"}}) {
    const Json result = run({}, exact_trainer(), exact_trainer({"--fault", fault}));
    const std::string expected = cause;
    CHECK_HAS(result.at("comparisons").at(0).at("reasons").dump(), expected);
    const int code = fault == "nan" ? 1 : 4;
    CHECK(outcome.code == code);
  }
}

TEST_CASE_FIXTURE(Ab, "programs that cannot take turns run whole, with a note") {
  Strings trainer = exact_trainer();
  std::string note;
  SUBCASE("one that fails beside its twin") {
    trainer = exact_trainer({"--lock", folder / "lock"});
    note = "failed beside the other";
  }
  SUBCASE("one that knows nothing of turns") {
    trainer.insert(trainer.begin(), {"env", "-u", "STEPMETER_TURNS"});
    note = "older release";
  }
  SUBCASE("one that prints text") {
    trainer = {"sh", "-c", "for rate in 5 6 7 8 9; do echo ips: $rate; done"};
    note = "only prints text";
  }
  const Json result = run({"--turn-ms", "10"}, trainer, trainer);
  CHECK(outcome.code == 0);
  CHECK(result.at("turns") == false);
  CHECK(result.at("pairs") == Json{0, 0, 0});
  CHECK_HAS(result.at("comparisons").at(0).at("notes").dump(), note);
}

TEST_CASE_FIXTURE(Ab, "prefetching threads whose reads wait far longer never pass" * takes_long()) {
  // The steps are short, so that the wait decides the rate on a crowded host too.
  const auto waiting = [](const char* microseconds) {
    return Strings{
        program("made_up_trainer"), "--steps",   "200", "--work", "100", "--loaders", "16",
        "--load-wait-us",           microseconds};
  };
  const Json result = run({"--pairs", "3", "--no-stacks"}, waiting("10000"), waiting("100000"));
  CHECK(result.at("pairs").size() == 3);
  for (const Json& change : result.at("pairs")) CHECK(change < -0.2);
  CHECK((result.at("verdict") == "regression" || result.at("verdict") == "inconclusive"));
}

TEST_CASE_FIXTURE(Ab, "the ranks of an MPI job take turns together, with or without a server" *
                          takes_long()) {
  if (missing(!program("mpi_mnist").empty(), "Open MPI and OpenBLAS")) return;
  for (const char* mode : {"allreduce", "server"}) {
    const Strings job = under_mpirun(
        2, {program("mpi_mnist"), "--mode", mode, "--hidden", "16", "--data", folder.path()});
    std::filesystem::remove_all(folder / "out");
    run({"--pairs", "1", "--steps", "40", "--turn-ms", "0.001"}, job, job,
        {{"OMP_NUM_THREADS", "1"}, {"ASAN_OPTIONS", "detect_leaks=0"}});
    CHECK_LACKS(outcome.err, "cannot take turns");
    CHECK_LACKS(outcome.err, "failed beside");
    const std::string log = read_file(folder / "out/new/turns-1/rank-0.jsonl");
    CHECK(records_of(log, "interval").size() < 5);
    CHECK(records_of(log, "summary").at(0).at("status") == "ok");
  }
}

TEST_CASE_FIXTURE(Ab,
                  "the waiting side is stopped whole, and nothing is left when the command dies") {
  // Under turns each side has a helper process, and NEW never gets through its first turn.
  const std::string script = folder.write("side", R"sh(cd "${0%/*}"
[ -z "$STEPMETER_TURNS" ] || { sleep 100 & echo $! >>pids; [ $1 = base ] || wait; }
"$2" --exact 1)sh");
  for (const int signal : {SIGINT, SIGKILL}) {
    folder.write("pids", "");
    Strings line = words({"--turn-ms", "10"}, {"sh", script, "base", program("made_up_trainer")},
                         {"sh", script, "new", program("made_up_trainer")});
    line.insert(line.begin(),
                {"sh", "-c", R"(echo $$ >"$0"; exec "$@")", folder / "ab", program("stepmeter")});
    std::thread runner([&] { outcome = test::run(line, {{"TMPDIR", folder.path()}}); });
    CHECK(comes_true([&] { return lines_of(read_file(folder / "pids")).size() == 2; }));
    const Strings pids = lines_of(read_file(folder / "pids"));
    CHECK(comes_true(
        [&] { return occurrences(read_file("/proc/" + pids.at(0) + "/stat"), ") T") == 1; }));
    kill(std::stoi(read_file(folder / "ab")), signal);
    runner.join();
    CHECK(outcome.code == (signal == SIGINT ? 130 : -SIGKILL));
    CHECK(comes_true([&] { return std::none_of(pids.begin(), pids.end(), is_alive); }));
  }
}

TEST_CASE("ab needs two programs") {
  CHECK_HAS(refusal({"ab", "--", "true"}), "--vs");
  CHECK_HAS(refusal({"ab", "--", "true", "--vs"}), "--vs");
}

TEST_CASE("a sweep pairs its settings by round") {
  const Folder folder;
  // The machine halves its speed in each round; the second setting is always a tenth slower.
  const std::string train = folder.write("train", R"sh(echo >>"$0.$1"; round=$(wc -l <"$0.$1")
for line in 1 2 3; do echo "ips: $(($1 * (1024 >> round) + round))"; done)sh");
  const Json result = Json::parse(command({"sweep", "--param", "rate=100,90", "--json", "--out",
                                           folder / "out", "--", "sh", train, "{rate}"})
                                      .out);
  CHECK(result.at("tied").empty());
}

TEST_CASE("the gate takes quantiles and CPU time") {
  const Folder folder;
  const std::string base = log_runs(folder / "base", {100});
  {
    Logger rig(folder / "new");
    rig.open();
    rig.steps(19, 100, 1s);
    rig.step(100, 2s);
  }
  CHECK(command({"compare", base, folder / "new", "--metric", "p90"}).code == 0);
  CHECK(command({"compare", base, folder / "new", "--metric", "p99"}).code == 1);
  const std::string log = replaced(read_file(base), R"("cpu_ns":)", R"("cpu_ns":4000000,"was":)");
  const Json cpu =
      json_from({"compare", folder.write("cpu", log), folder / "cpu", "--metric", "cpu"});
  CHECK(cpu.at("comparisons").at(0).at("base").at("mean").get<double>() == about(0.004 / 2000));
}

TEST_CASE("ab says whether the loss is the same, and --same-loss makes that a verdict") {
  const auto outcome = [](const Strings& flags, const Strings& base, const Strings& next) {
    Ab ab;
    const Json result =
        ab.run(flags, exact_trainer(base), exact_trainer(next)).at("comparisons").at(0);
    const std::string text = result.at("loss_match").at("text");
    CHECK_HAS(page_of({ab.folder / "out"}), replaced(text, "'", "&#39;"));
    return result.at("verdict").get<std::string>() + ": " + text;
  };
  const Strings shifted{"--loss-shift-at", "33"};
  const Strings unseeded{"--fault", "unseeded"};
  CHECK(outcome({"--same-loss"}, {}, {"--work", "900"}) ==
        "pass: the loss is the same for all 300 steps");
  CHECK(outcome({}, {}, shifted) == "pass: the loss first differs in steps 31 to 40");
  CHECK(outcome({"--same-loss"}, {}, shifted) ==
        "regression: the loss first differs in steps 31 to 40");
  CHECK_HAS(outcome({}, unseeded, unseeded), "pass: BASE does not repeat itself");
  CHECK_HAS(outcome({"--same-loss"}, unseeded, {}), "unusable: BASE does not repeat itself");
  CHECK_HAS(outcome({"--same-loss", "--loss", "cost"}, {}, {}),
            "unusable: the loss is not compared");
  CHECK_HAS(outcome({"--same-loss", "--whole-runs", "--pairs", "1"}, {}, shifted),
            "unusable: the loss first differs in steps 31 to 40, but one run");
}
