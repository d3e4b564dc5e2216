// The page says what the commands say.
#include <sys/time.h>

#include <filesystem>
#include <set>

#include "support/background.hpp"
#include "support/nights.hpp"

using namespace test;

namespace {

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Of each card, in order.
Strings verdicts_on(const std::string& page) {
  Strings verdicts;
  for (std::size_t at = 0; (at = page.find("<p class=\"verdict\">", at)) != std::string::npos;) {
    const std::size_t end = page.find("</strong>", at);
    at = page.rfind('>', end) + 1;
    verdicts.push_back(page.substr(at, end - at));
  }
  return verdicts;
}

/// The word after `label` in what a command prints.
std::string word_after(const std::string& text, const std::string& label) {
  REQUIRE_MESSAGE(occurrences(text, label) > 0, text);
  const std::size_t begin = text.find_first_not_of(' ', text.find(label) + label.size());
  return text.substr(begin, text.find_first_of(" ,\n", begin) - begin);
}

Strings trainer_with_work(int work, const Strings& flags = {}) {
  return Strings{program("made_up_trainer"), "--exact", "1", "--steps", "60", "--work",
                 std::to_string(work)} +
         flags;
}

Outcome run_ab(const std::string& out, const Strings& flags, const Strings& next) {
  return command(Strings{"ab", "--whole-runs", "--pairs", "3", "--out", out} + flags +
                 Strings{"--"} + trainer_with_work(1000) + Strings{"--vs"} + next);
}

class RandomInputs {
 public:
  explicit RandomInputs(unsigned seed) : random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  /// Those that `history` takes too.
  Strings judging_flags() {
    return some_of({{"--metric", below(2) == 0 ? "batch_cost" : "p50"},
                    {"--tolerance", below(2) == 0 ? "1%" : "30%"},
                    {"--loss", "other"},
                    {"--name", "train"}});
  }

  Strings gate_flags() { return judging_flags() + some_of({{"--max-loss-rise", "2%"}}); }

  Strings some_of(const std::vector<Strings>& flags) {
    Strings chosen;
    for (const Strings& flag : flags) chosen = below(3) == 0 ? chosen + flag : chosen;
    return chosen;
  }

  /// Some are slower, have a higher loss, or were killed.
  std::string log(int start_seconds, bool may_be_bad) {
    MadeUpRun run;
    run.steps = 30;
    run.start_seconds = start_seconds;
    run.step_time = 10ms + below(200) * 1us + (may_be_bad ? below(2) : 0) * 2ms;
    if (may_be_bad && below(4) == 0) run.loss_at = [](int) { return 2.2; };
    return may_be_bad && below(10) == 0 ? run.killed_log() : run.log();
  }

 private:
  std::mt19937 random_;
};

}  // namespace

TEST_CASE("on random logs and flags, the page agrees with summary, compare, history and goodput") {
  for (unsigned seed = 1; seed <= 25; ++seed) {
    CAPTURE(seed);
    RandomInputs inputs(seed);
    const Folder folder;
    for (int run = inputs.below(4); run >= 0; --run) {
      folder.write("base/" + std::to_string(run), inputs.log(10 * run, false));
      folder.write("new/" + std::to_string(run), inputs.log(100 + 10 * run, true));
    }
    const Strings gate = inputs.gate_flags() + inputs.some_of({{"--last", "2"}});
    const std::string compared =
        command(Strings{"compare", folder / "base", folder / "new"} + gate).out;
    const std::string against =
        page_of(Strings{folder / "new", "--baseline", folder / "base"} + gate);
    CHECK(verdicts_on(against) == Strings{word_after(compared, "verdict:")});
    if (occurrences(compared, "  change") > 0)
      CHECK_HAS(against, word_after(compared, "  change") + " in ");

    // One folder holds a history, a resumed training and a single run.
    const int nights = 7 + inputs.below(6);
    for (int night = 1; night <= nights; ++night)
      folder.write("mixed/" + std::to_string(night), inputs.log(night * 86'400, night > 4));
    std::vector<MadeUpRun> others{attempt_at(1, 60, 0),
                                  attempt_at(21 + inputs.below(30), 90, 100 + inputs.below(100)),
                                  attempt_at(1, 30, 0)};
    others[0].name = others[1].name = "resumed";
    others[2].name = "single";
    others[2].step_time = (1 + inputs.below(50)) * 1ms;
    folder.write("mixed/others", others[0].killed_log() + others[1].log() + others[2].log());
    const Strings judging = inputs.judging_flags();
    const std::string page = page_of(Strings{folder / "mixed"} + judging);
    const Json history = json_from(Strings{"history", folder / "mixed"} + judging);
    std::multiset<std::string> verdicts;
    for (const Json& each : history.at("histories"))
      verdicts.insert(each.at("verdict").get<std::string>());
    const Strings shown = verdicts_on(page);
    CHECK(std::multiset<std::string>(shown.begin(), shown.end()) == verdicts);
    if (std::count(judging.begin(), judging.end(), "--name") > 0) continue;
    CHECK_HAS(page, "goodput " +
                        word_after(command({"goodput", folder / "mixed"}).out, "resumed: goodput"));
    const std::string summary = command({"summary", folder.write("single", others[2].log())}).out;
    const bool is_of_time = std::count(judging.begin(), judging.end(), "--metric") > 0;
    CHECK_HAS(page, word_after(summary, is_of_time ? "  step " : "  rate") + " <small>");
  }
}

TEST_CASE("on random programs and flags, the page agrees with ab and sweep") {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    RandomInputs inputs(seed);
    const Folder folder;
    const Strings flags =
        inputs.gate_flags() + inputs.some_of({{"--scaling", "--min-efficiency", "99%"}});
    const Outcome ab = run_ab(
        folder / "ab", flags,
        trainer_with_work(1000 + 40 * inputs.below(4), inputs.some_of({{"--fault", "nan"}})));
    if (ab.code != 2) {
      const std::string page = page_of({folder / "ab"});
      CHECK(verdicts_on(page) == Strings{word_after(ab.out, "verdict:")});
      CHECK_HAS(page, word_after(ab.out, "  new") + ' ');
    }
    const std::string works = "w=" + std::to_string(500 + inputs.below(1000)) + ",499,1500";
    const Outcome sweep =
        command(Strings{"sweep", "--repeat", "1", "--out", folder / "sweep", "--param", works} +
                inputs.some_of({{"--metric", "p50"}}) +
                Strings{"--", program("made_up_trainer"), "--exact", "1", "--work", "{w}"});
    const std::string page = page_of({folder / "sweep"});
    CHECK_HAS(page, "best with w=499");
    CHECK_HAS(page, '>' + word_after(sweep.out, "w=1500") + ' ');
  }
}

TEST_CASE("a flag of the gate judges the saved pairs anew, and says so") {
  const Folder folder;
  CHECK(run_ab(folder / "out", {"--loss", "other"}, trainer_with_work(1000, {"--fault", "nan"}))
            .code == 0);
  CHECK(verdicts_on(page_of({folder / "out"})) == Strings{"pass"});
  const std::string page = page_of({folder / "out", "--loss", "loss"});
  CHECK(verdicts_on(page) == Strings{"regression"});
  CHECK_HAS(page, "judged anew, by the flags given to report; ab said pass");
}

TEST_CASE("an ab that Ctrl-C has stopped is drawn with its verdict and notes") {
  const Folder folder;
  Background ab(Strings{program("stepmeter"), "ab", "--whole-runs", "--pairs", "1000", "--out",
                        folder / "out", "--"} +
                trainer_with_work(1000) + Strings{"--vs"} + trainer_with_work(1000));
  REQUIRE(comes_true([&] { return std::filesystem::exists(folder / "out/base/whole-2"); }));
  CHECK(ab.end(SIGINT) == 130);
  folder.write("out/base/whole-999/rank-0.jsonl", "");  // As if it had come at that moment.
  const std::string page = page_of({folder / "out"});
  CHECK(verdicts_on(page) == Strings{word_after(ab.output(), "verdict:")});
  CHECK(occurrences(page, "For more runs") == occurrences(ab.output(), "For more runs"));
}

TEST_CASE("beside the folder of an ab, a run whose start was rotated away is still shown") {
  const Folder folder;
  CHECK(run_ab(folder / "out", {}, trainer_with_work(1000)).code == 0);
  MadeUpRun run;
  run.step_time = 40ms;
  const std::string log = run.log();
  const std::string headless = folder.write("headless", log.substr(log.find('\n') + 1));
  CHECK_HAS(page_of({folder / "out", headless}), "800.0 <small>");
}

TEST_CASE("of two results in one folder, the newer comes first, with its date and its commands") {
  const Folder folder;
  CHECK(run_ab(folder / "out", {}, trainer_with_work(2000)).code == 1);
  CHECK(run_ab(folder / "out", {}, trainer_with_work(1000)).code == 0);
  const std::string page = page_of({folder / "out"});
  CHECK(verdicts_on(page) == Strings{"pass", "regression"});
  for (const char* part : {"verdict: pass", "train (ab of 20", "--work 2000"})
    CHECK_HAS(page, part);
}

TEST_CASE("a smoke test before a resumed training, or an idle requeue after it, hides no goodput") {
  const Folder folder;
  const std::string logs =
      write_logs(folder, "logs",
                 {attempt_at(1, 5, 0).log(), attempt_at(1, 60, 10'000).killed_log(),
                  attempt_at(51, 100, 10'100).log(), attempt_at(101, 100, 20'000).log()});
  const std::string page = page_of({logs});
  CHECK_HAS(page, "goodput 66.7%");
  CHECK_LACKS(page, "class=\"bad\"");
}

TEST_CASE("nightly text logs are drawn as their history") {
  const Folder folder;
  for (int night = 1; night <= 20; ++night) {
    std::string text;
    for (int line = 0; line < 6; ++line)
      text +=
          "ips: " + std::to_string((night > 12 ? 900 : 1000) + night % 3 + line + 0.001 * night) +
          '\n';
    const timeval time{1'700'000'000 + night * seconds_per_day, 0};
    const std::array times{time, time};
    utimes(folder.write(std::to_string(night) + ".log", text).c_str(), times.data());
  }
  CHECK(json_from({"history", folder.path()}).at("verdict") == "slower");
  CHECK(verdicts_on(page_of({folder.path()})) == Strings{"slower"});
}

TEST_CASE("what a perfect reader would give is the job's rate") {
  MadeUpRun run;
  run.world_size = 4;
  run.before_step = [](Rig& rig, int) { rig.wait(10ms); };
  run.adjust = [](stepmeter::Options& options) { options.quiet = "unoptimised_build"; };
  const Folder folder;
  CHECK_HAS(page_of({write_logs(folder, "logs", run.rank_logs())}),
            "would give at most 12800 samples/s");
}

TEST_CASE("a name that no run has is an error") {
  const Folder folder;
  CHECK_HAS(refusal({"report", "-o", "-", "--name", "nope", log_runs(folder / "log", {100})}),
            "no run is named 'nope'");
}

TEST_CASE("pairs that took turns have no wall_ips to judge") {
  const Folder folder;
  command(Strings{"ab", "--pairs", "1", "--turn-ms", "25", "--out", folder / "out", "--"} +
          trainer_with_work(1000) + Strings{"--vs"} + trainer_with_work(1000));
  CHECK_HAS(page_of({folder / "out"}), "taking turns");
  CHECK(verdicts_on(page_of({folder / "out", "--metric", "wall_ips"})) == Strings{"unusable"});
}
