// From a program's bytes to its steps, with made-up times.
#include <random>

#include "outcome.hpp"
#include "relay/line_splitter.hpp"
#include "relay/line_steps.hpp"
#include "support/process.hpp"
#include "text_log/line_place.hpp"

namespace {

namespace cli = stepmeter::cli;

/// The matching lines, each with the number of the read that had its last character.
std::string lines_in(const cli::StepPattern& pattern, const test::Strings& reads,
                     bool passes_over = true) {
  std::string lines;
  cli::LineSplitter splitter(passes_over ? pattern.required_text() : "",
                             [&](const std::string& line, std::int64_t read) {
                               if (pattern.match(line))
                                 lines += line + '@' + std::to_string(read) + ' ';
                             });
  std::int64_t count = 0;
  for (const std::string& bytes : reads)
    splitter.take({(bytes + std::string(cli::line_padding, 'x')).data(), bytes.size()}, ++count);
  splitter.end_line();
  return lines;
}

/// A line in each nanosecond. `E` stands for a new epoch.
std::string steps_for(const std::vector<std::int64_t>& numbers) {
  cli::LineSteps steps;
  std::string text;
  std::int64_t now_ns = 0;
  for (const std::int64_t number : numbers) {
    if (const auto done = steps.take({number}, ++now_ns))
      text += (done->begins_epoch ? "E" : std::to_string(done->steps)) + " in " +
              std::to_string(now_ns - done->since_ns) + ", ";
  }
  return text;
}

}  // namespace

TEST_CASE("a line ends at either character, and has the time of its last one") {
  const cli::StepPattern pattern("it [0-9]");
  CHECK(lines_in(pattern, {"a\nit 1\r\nit", " 2", "\rit 3", "\nb\nit 4"}) ==
        "it 1@1 it 2@2 it 3@3 it 4@4 ");
}

TEST_CASE("passing over lines changes nothing, whatever the pattern and however the reads fall") {
  std::mt19937 random(32);
  const test::Strings parts{"a",    "b",           "ab",     "1",    "\\.", ".",  "[ab]",
                            "[]a]", "[[:digit:]]", "(a|b1)", "(ab)", "|",   "b*", "a?",
                            "b+",   "a{0,2}",      "\\w",    "\\(",  "^",   "$"};
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = "a?";
    for (int count = 0; count < 4; ++count) text += parts[random() % parts.size()];
    test::Strings reads(20);
    for (std::string& bytes : reads) {
      for (auto left = random() % 12; left > 0; --left) bytes += "aabb1.(]\n\r"[random() % 10];
    }
    const cli::StepPattern pattern(text);
    INFO(text);
    REQUIRE(lines_in(pattern, reads) == lines_in(pattern, reads, false));
  }
  CHECK(cli::StepPattern("finished iteration ([0-9]+)").required_text() == "finished iteration ");
}

TEST_CASE("a number stands for the steps since the last, and one that goes back begins an epoch") {
  CHECK(steps_for({0, 10, 10, 20, 0, 10}) == "10 in 1, 10 in 2, E in 1, 10 in 1, ");
}

TEST_CASE("a rank that lags adds no steps, and a count that goes on from the middle is an epoch") {
  CHECK(steps_for({1, 2, 3, 2, 3, 4, 3, 5}) == "1 in 1, 1 in 1, 1 in 3, 1 in 2, ");
  CHECK(steps_for({0, 2, 4, 6, 8, 3, 4, 5, 6, 7}) ==
        "2 in 1, 2 in 1, 2 in 1, 2 in 1, E in 4, 1 in 1, ");
}

TEST_CASE("a group that is no step's number gives no figure") {
  const auto problem_of = [](const char* text, const test::Strings& lines) {
    const cli::StepPattern pattern(text);
    cli::LineSteps steps;
    std::int64_t now_ns = 0;
    for (const std::string& line : lines) steps.take(pattern.match(line).value(), ++now_ns);
    return steps.problem(true);
  };
  CHECK(problem_of("step ([0-9,]+)", {"step 999", "step 1,000"}).empty());
  CHECK_HAS(problem_of("(step|epoch) [0-9]+", {"step 1"}), "holds 'step'");
  CHECK_HAS(problem_of("step ([0-9]+)", {"step 1", "step 1"}), "with a higher number");
  CHECK_HAS(problem_of("([0-9]+)/", {"0/9", "2/9", "4/9", "6/9", "0/2", "2/2", "8/9"}),
            "mix two counts");
  CHECK_HAS(problem_of("seen ([0-9]+)", {"seen 1", "seen 9000000"}), "stands for 8999999 steps");
}
