// What a number in a text log means, beyond its own digits.
#include "cli/text_log/read_text.hpp"

using namespace test;

namespace {

/// From line 1 on.
std::string lines_by(int count, const std::function<std::string(int)>& line) {
  std::string text;
  for (int number = 1; number <= count; ++number) text += line(number) + '\n';
  return text;
}

std::string repeated(const std::string& line) {
  return lines_by(6, [&](int /*number*/) { return line; });
}

}  // namespace

TEST_CASE("a time that rises on every line to ten times its first is the time so far") {
  const auto elapsed = [](int round) {
    return fmt::format("{:.2f} seconds elapsed, round {}", round / 4.0, round);
  };
  const Json run = text_run(lines_by(200, elapsed), {"--unit", "seconds"});
  CHECK(run.at("ips") == doctest::Approx(4));
  CHECK(run.at("batch_cost") == doctest::Approx(0.25));
  CHECK(run.at("findings").empty());
  const auto slowing = [](int step) { return fmt::format("step {} took {} ms", step, 100 + step); };
  CHECK(text_run(lines_by(101, slowing), {"--unit", "ms"}).at("ips") ==
        doctest::Approx(1000.0 / 152));
}

TEST_CASE("a number is read whole, or refused") {
  CHECK(text_run(repeated("ips: 1.2D+04 samples/s")).at("ips") == doctest::Approx(12000));
  CHECK(text_run(repeated("ips: 12 loss: 1.#QNAN")).at("not_finite") == Json{"loss"});
  CHECK(text_run(repeated("ips: 12 k 3")).at("ips") == doctest::Approx(12));
  for (const auto& [line, flags] : std::vector<std::pair<std::string, Strings>>{
           {"ips: 1.2 k samples/s", {}},
           {"at 1.2 k samples/s", {"--unit", "samples/s"}},
           {"time: 1s 500ms", {"--keyword", "time:"}},
           {"time: 2 min 30 s", {"--keyword", "time:", "--time-unit", "s"}},
           {"took 1s 500ms", {"--unit", "ms"}}}) {
    CHECK_HAS(read_text(repeated(line), flags).err, "only a part of the value");
  }
}

TEST_CASE("--lines takes lines that would be taken for evaluation") {
  const std::string text = repeated("END epoch:1, 158 steps, avg_ips: 250.0 samples/s");
  CHECK(text_run(text, {"--keyword", "avg_ips:", "--lines", "158 steps"}).at("ips") ==
        doctest::Approx(250));
}

TEST_CASE("of stepmeter's own text, only the warm-up that it marks is left out") {
  const auto train = [] {
    Rig rig;
    rig.options.text = "stdout";
    rig.options.warmup_steps = 10;
    rig.open();
    rig.steps(20, 32, 30ms);
    rig.steps(20, 32, 10ms);
  };
  const std::string text = in_child(train).out;
  CHECK(text_run(text).at("ips") == doctest::Approx(30 * 32 / 0.5));
  CHECK(text_run(text, {"--skip", "1"}).at("ips") == doctest::Approx(3200));
}

TEST_CASE("a slow start in another trainer's text gets the flag that leaves it out") {
  const auto line = [](int step) {
    return fmt::format("step {}, ips: {}", step, step <= 8 ? 100 : 1000);
  };
  CHECK_HAS(text_run(lines_by(100, line)).at("findings").dump(), "Try --skip 8");
}
