// A trainer on a manual clock that does what its arguments say, each of which is one of:
//   open NAME | steps COUNT MICROSECONDS | gap MICROSECONDS | pause MICROSECONDS | loss VALUE
// A gap ends in epoch(). `open` ends the meter before.
#include <stepmeter/stepmeter.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  stepmeter::ManualClock clock;
  stepmeter::Options options;
  options.clock = &clock;
  stepmeter::Meter meter;
  double loss = 1;
  int epoch = 0;
  for (auto word = words.begin(); word != words.end();) {
    const std::string& action = *word++;
    const auto length = [&] { return std::chrono::microseconds(std::stol(*word++)); };
    if (action == "open") {
      meter = {};
      options.name = *word++;
      meter = stepmeter::open(options);
    } else if (action == "steps") {
      const std::vector<int> batches(std::stoul(*word++), 32);
      const auto each = length();
      for (const int batch : batches) {
        auto step = meter.step(batch);
        clock.advance(each);
        step.metric("loss", loss);
      }
    } else if (action == "loss") {
      loss = std::stod(*word++);
    } else {
      const auto pause = action == "pause" ? meter.pause("eval") : stepmeter::Pause();
      clock.advance(length());
      if (action == "gap") meter.epoch(++epoch);
    }
  }
}
