// Trains a small network on Fashion-MNIST with OpenBLAS: phases, a loss metric, an evaluation
// pause.
#include <chrono>
#include <cstdio>
#include <stepmeter/stepmeter.hpp>
#include <thread>

#include "common/arguments.hpp"
#include "common/network.hpp"

namespace {

/// A second opinion on the rate, which owes nothing to the meter.
class Stopwatch {
 public:
  void start() { started_ = std::chrono::steady_clock::now(); }
  void stop() { total_ += std::chrono::steady_clock::now() - started_; }
  void count(int images) { images_ += images; }
  void reset() { *this = Stopwatch(); }
  [[nodiscard]] double rate() const { return images_ / total_.count(); }

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::chrono::duration<double> total_{0};
  double images_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const example::Arguments arguments(argc, argv,
                                     {{"--data", example::default_data},
                                      {"--epochs", "4"},
                                      {"--batch", "128"},
                                      {"--hidden", "256"},
                                      {"--learning-rate", "0.03"},
                                      {"--reader-delay-ms", "0"},
                                      {"--repeat-every", "0"}});
  const int epochs = arguments.number("--epochs", 1);
  const int batch_size = arguments.number("--batch", 1);
  const float learning_rate = arguments.number("--learning-rate", 0.0F);
  const std::chrono::duration<double, std::milli> reader_delay(
      arguments.number("--reader-delay-ms", 0.0));
  const int repeat_every = arguments.number("--repeat-every", 0);  // A slowdown, to try `ab` on.
  example::Network network(arguments.number("--hidden", 1));
  const example::Dataset data = example::load_dataset(arguments.text("--data"));

  stepmeter::Options options;
  options.name = "fashion_mnist";
  options.unit = "images";
  options.log_every = 100;
  options.flops_per_sample = network.flops_per_sample();
  auto meter = stepmeter::open(options);

  Stopwatch stopwatch;
  long long steps = 0;
  for (int epoch = 1; epoch <= epochs && !meter.done(); ++epoch) {
    example::Reader reader(data.train, batch_size, epoch);
    example::Batch batch;
    meter.epoch(epoch);
    stopwatch.start();
    while (!meter.done() && reader.next(batch)) {
      std::this_thread::sleep_for(reader_delay);
      auto step = meter.step(batch.size());
      {
        auto phase = meter.phase("forward");
        step.metric("loss", network.forward(batch));
        if (repeat_every > 0 && steps % repeat_every == 0) network.forward(batch);
      }
      {
        auto phase = meter.phase("backward");
        network.backward(batch);
      }
      {
        auto phase = meter.phase("update");
        network.update(learning_rate / static_cast<float>(epoch));
      }
      stopwatch.count(batch.size());
      if (++steps == options.warmup_steps) stopwatch.reset();
    }
    stopwatch.stop();

    auto pause = meter.pause("eval");
    const double accuracy = network.accuracy(data.test);
    pause.metric("accuracy", accuracy);
    std::printf("epoch %d: test accuracy %.2f%%\n", epoch, 100 * accuracy);
  }
  if (steps > options.warmup_steps) {
    std::printf("a stopwatch around steps %lld to %lld gives %.0f images/s\n",
                static_cast<long long>(options.warmup_steps) + 1, steps, stopwatch.rate());
  }
}
