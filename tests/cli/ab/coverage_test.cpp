// `ab` passes only what it measured, and judges all that it ran.
#include <random>
#include <sstream>

#include "support/ab.hpp"

using namespace test;

namespace {

Strings scripted(const std::string& script) {
  Strings words{program("scripted_trainer")};
  std::istringstream stream(script);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

/// Stages of stretches of steps, with gaps between. The part numbered `slow_part` takes as much
/// longer as the whole run would take. Returns how many parts there are.
int write_script(unsigned seed, int slow_part, std::string& script) {
  std::mt19937 random(seed);
  std::vector<std::pair<std::string, unsigned>>
      parts;  // The words, and how many times their time counts.
  std::vector<unsigned long> lengths;
  unsigned long total = 0;
  for (auto stage = 1 + random() % 3; stage > 0; --stage) {
    std::string opening =
        std::string(" open ") + (random() % 2 == 0 ? "train" : "eval") + " steps 10 1000";
    for (auto stretch = 1 + random() % 3; stretch > 0; --stretch) {
      const auto steps = static_cast<unsigned>(1 + random() % 200);
      parts.emplace_back(std::exchange(opening, "") + " steps " + std::to_string(steps) + ' ',
                         steps);
      total += steps * lengths.emplace_back(100 + random() % 5000);
      parts.emplace_back(" gap ", 1);
      total += lengths.emplace_back(random() % 50'000);
    }
    total += 10'000;
  }
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const unsigned long more = static_cast<int>(at) == slow_part ? total / parts[at].second : 0;
    script += parts[at].first + std::to_string(lengths[at] + more);
  }
  return static_cast<int>(parts.size());
}

}  // namespace

TEST_CASE("a slowdown that doubles a run never passes, in any stage, name, stretch or gap") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::string base;
    std::string next;
    const int parts = write_script(seed, -1, base);
    write_script(seed, static_cast<int>(seed * 7) % parts, next);
    INFO(base, "\n", next);
    Ab ab;
    ab.run({"--pairs", "1"}, scripted(base), scripted(next));
    CHECK((ab.outcome.code == 1 || ab.outcome.code == 3));
    if (seed % 4 == 0)
      CHECK(Ab().run({"--pairs", "1"}, scripted(base), scripted(base)).at("verdict") == "pass");
  }
}

TEST_CASE_FIXTURE(
    Ab, "the stages of one name are one observation: all their work over all their time") {
  const Json result = run({}, scripted("open train steps 110 1000 open train steps 60 1000"),
                          scripted("open train steps 110 1000 open train steps 60 2000"));
  CHECK(outcome.code == 1);
  CHECK(result.at("comparisons").at(0).at("change").get<double>() == about(150.0 / 200 - 1));
  CHECK(json_from({"summary", folder / "out/new"}).at("runs").size() == 3);
  CHECK_HAS(page_of({folder / "out"}), "-25.0%");
}

TEST_CASE_FIXTURE(Ab, "each name has a verdict, but one with under 5% of the time is only shown") {
  const std::string others = " open eval steps 410 1000 open probe steps 20 ";
  const Json result = run({}, scripted("open train steps 110 1000" + others + "100"),
                          scripted("open train steps 110 2000" + others + "300"));
  const Json& names = result.at("comparisons");
  REQUIRE(names.size() == 2);
  CHECK(names[0].at("name") == "eval");
  CHECK(names[0].at("verdict") == "pass");
  CHECK(names[1].at("verdict") == "regression");
  CHECK_HAS(names[0].at("notes").dump(),
            "'probe' has 0.5% of the step time, and is not judged: -66.7%");
}

TEST_CASE("the loss of every meter is compared") {
  const std::string start = "open train steps 500 1000 open probe ";
  const Strings base = scripted(start + "steps 20 10");
  const Json shifted = Ab().run({"--same-loss"}, base, scripted(start + "loss 2 steps 20 10"));
  CHECK(shifted.at("verdict") == "regression");
  CHECK_HAS(shifted.dump(), "first differs in steps 1 to 10 of 'probe'");
  CHECK(Ab().run({}, base, scripted(start + "loss nan steps 20 10")).at("verdict") == "regression");
}

TEST_CASE_FIXTURE(Ab,
                  "a run that was cut short does not pass, and the command that accepts it does" *
                      takes_long()) {
  const Strings endless{
      program("made_up_trainer"), "--steps", "1000000", "--work", "0", "--sleep-us", "2000"};
  const Json result = run({"--budget", "12", "--tolerance", "60%"}, endless, endless);
  CHECK(outcome.code == 3);
  CHECK_HAS(result.at("comparisons").at(0).at("reasons").dump(), "cut short");
  const std::string next = result.at("next_command");
  CHECK_HAS(next, " --steps ");
  const std::string path = program("stepmeter").substr(0, program("stepmeter").rfind('/'));
  CHECK(test::run({"env", "-C", folder.path(), "sh", "-c", next},
                  {{"PATH", path + ':' + variable("PATH")}})
            .code == 0);
}

TEST_CASE_FIXTURE(Ab, "an unchanged program passes on the real clock" * times_something()) {
  const Strings trainer{program("made_up_trainer"), "--steps", "150"};
  CHECK(run({}, trainer, trainer).at("verdict") == "pass");
}

TEST_CASE("a program whose calls a stop could cut is never stopped") {
  for (const auto& [call, held] : Variables{{"epoll", "a poller"},
                                            {"poll", "a socket"},
                                            {"recv", "a socket"},
                                            {"write", "a pipe"}}) {
    // With no tolerance the whole pairs leave it open. From step 60, only a pair in turns sees the
    // file.
    const Strings trainer{program("waiting_trainer"), call, call == "epoll" ? "58" : "1"};
    const Json result =
        Ab().run({"--tolerance", "0.001%", "--pairs", "3", "--no-stacks"}, trainer, trainer);
    CHECK(result.at("verdict") != "unusable");
    CHECK_LACKS(result.dump(), "failed beside");
    if (call == "epoll" || result.at("verdict") != "inconclusive") continue;
    CHECK(result.at("turns") == false);
    CHECK_HAS(result.dump(), "holds " + held);
  }
}

TEST_CASE_FIXTURE(Ab,
                  "sides that use one scratch file get the loss and the verdict of whole runs") {
  const std::string script = folder.write("side", R"sh(echo >>"$0.runs"; count=$(wc -l <"$0.runs")
echo $1 >"$0.scratch"
"$2" open train steps 100 $((1000 + count % 3 * 30))
exec "$2" open train loss $(($1 - $(cat "$0.scratch"))) steps 100 1000)sh");
  const Json result =
      run({"--pairs", "4", "--tolerance", "0.1%"}, {"sh", script, "1", program("scripted_trainer")},
          {"sh", script, "2", program("scripted_trainer")});
  CHECK(result.at("turns") == false);
  CHECK(result.at("comparisons").at(0).at("loss_match").at("same") == true);
}
