// A program written against 0.3, which uses what that release added: steps(), and two calls of a
// sink. Later releases must build it unchanged, so add to it but never edit what is here.
#include <array>
#include <chrono>
#include <cstdio>
#include <memory>
#include <stepmeter/stepmeter.hpp>
#include <string>
#include <vector>

using namespace std::chrono_literals;

namespace {

/// Each batch has 32 samples, and takes 2 ms to read.
struct Loader {
  struct Position {
    std::vector<float> operator*() const { return clock->advance(2ms), std::vector<float>(32); }
    void operator++() { ++taken; }
    bool operator!=(const Position& other) const { return taken != other.taken; }

    stepmeter::ManualClock* clock;
    int taken;
  };

  [[nodiscard]] Position begin() const { return {clock, 0}; }
  [[nodiscard]] Position end() const { return {clock, batches}; }

  stepmeter::ManualClock* clock;
  int batches;
};

struct Listener : stepmeter::Sink {
  void on_progress(const stepmeter::Interval& so_far) override { progress_step = so_far.step; }
  void on_pause(const stepmeter::PauseStart& pause) override {
    if (pause.name == "eval" && eval_step == 0) eval_step = pause.step;
  }

  long long progress_step = 0;
  long long eval_step = 0;
};

}  // namespace

int main() {
  stepmeter::ManualClock clock;
  const auto listener = std::make_shared<Listener>();
  stepmeter::Options options;
  options.clock = &clock;
  options.text = "auto";
  options.max_steps = 60;
  options.total_steps = 60;
  options.live = false;
  options.sinks = {listener};

  auto meter = stepmeter::open(options);
  const Loader loader{&clock, 25};
  int evaluated = 0;
  for (int epoch = 1; epoch <= 5 && !meter.done(); ++epoch) {
    meter.epoch(epoch);
    for (auto&& [step, batch] : meter.steps(loader)) {
      step.add(batch.size());
      clock.advance(8ms);
      if (step.number() == 3) clock.advance(30s);
      step.metric("loss", 2);
    }
    auto pause = meter.pause("eval");
    for (auto [step, batch] : meter.steps(std::array{1, 2, 3})) evaluated += batch;
    clock.advance(800ms);
  }
  const stepmeter::Summary summary = meter.finish();
  std::printf("%lld steps at %.1f samples/s, %.1f ms of reading each\n",
              static_cast<long long>(summary.steps), summary.ips.value_or(0),
              1000 * summary.reader_cost.value_or(0));
  std::printf("evaluated %d, first before step %lld; progress at step %lld\n", evaluated,
              listener->eval_step, listener->progress_step);
}
