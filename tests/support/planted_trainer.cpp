// An optimised trainer in whose functions a slowdown, a stall or a deadlock can be planted.
#include <array>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <stepmeter/stepmeter.hpp>
#include <thread>
#include <vector>

#include "common/arguments.hpp"

#ifdef HAS_BLAS
#include <cblas.h>
#endif

// Each stays a function of its own.
#define PLANTED __attribute__((noinline))

namespace model {

/// A unit is about a microsecond of one CPU.
__attribute__((always_inline)) inline void compute(int units) {
  volatile double value = 1;
  for (int count = 0; count < 300 * units; ++count) value = value * 0.5 + 1;
}

template <class Value>
struct Layer {
  PLANTED void multiply(int units) const { compute(units); }
};

PLANTED void add_bias(int units) { compute(units + 1); }

PLANTED void normalise(int units) {
#pragma omp parallel num_threads(1)
  compute(units + 2);
}

PLANTED void project([[maybe_unused]] int calls) {
#ifdef HAS_BLAS
  constexpr int size = 64;
  static std::vector<float> matrix(std::size_t{2} * size * size);
  for (int call = 0; call < calls; ++call) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, matrix.data(), size,
                matrix.data(), size, 0, &matrix[std::size_t{size} * size], size);
  }
#endif
}

PLANTED void await_disk(int microseconds) {
  if (microseconds > 0) std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
}

PLANTED void rebuild_index(int units) { compute(units + 3); }
PLANTED void decode(int units) { compute(units + 4); }
PLANTED void augment(int units) { compute(units + 5); }
PLANTED void evaluate(int units) { compute(units + 6); }

/// It costs nothing, but a crowded host often takes the CPU away here.
PLANTED void ask_time() { std::clock(); }

PLANTED void start_workers(int count) {
  for (; count > 0; --count) std::thread([] {}).join();
}

/// A thread that makes one batch ahead.
class Loader {
 public:
  Loader(int decode_units, int deadlock_at) {
    std::thread([=] {
      for (int batch = 1;; ++batch) {
        decode(decode_units), augment(1000);
        if (batch == deadlock_at) refill_cache();
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return !is_ready_; });
        is_ready_ = true;
        changed_.notify_all();
      }
    }).detach();
  }

  PLANTED void take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return is_ready_; });
    is_ready_ = false;
    changed_.notify_all();
  }

 private:
  PLANTED void refill_cache() { cache_mutex_.lock(), cache_mutex_.lock(); }

  std::mutex mutex_;
  std::mutex cache_mutex_;
  std::condition_variable changed_;
  bool is_ready_ = false;
};

void read_between_ranges(stepmeter::Meter& meter, int units) {
  for (int range = 0; range < 2; ++range) {
    for (auto&& [step, size] : meter.steps(std::array{32, 32})) step.add(size), add_bias(100);
    const auto reading = meter.reading();
    if (range == 0) rebuild_index(units);
  }
}

int train(const example::Arguments& arguments) {
  const auto number = [&](const char* flag) { return arguments.number(flag, 0); };
  const int multiply = number("--multiply");
  const int bias = number("--bias");
  const int region = number("--region");
  const int blas = number("--blas");
  const int sleep = number("--sleep-us");
  const int stall = number("--stall");
  const int workers = number("--workers");
  const int between_epochs = number("--between-epochs");
  // It outlives main, as its thread does.
  static Loader* const loader =
      number("--decode") > 0 ? new Loader(number("--decode"), number("--deadlock-at")) : nullptr;
  auto meter = stepmeter::open();
  for (int count = 1, steps = number("--steps"); count <= steps && !meter.done(); ++count) {
    if (between_epochs > 0 && count % 20 == 0) evaluate(between_epochs), meter.epoch(count / 20);
    if (loader != nullptr) loader->take();
    await_disk(sleep);
    const auto step = meter.step(32);
    {
      const auto phase = meter.phase("forward");
      Layer<float>().multiply(multiply);
      project(blas);
    }
    const auto phase = meter.phase("backward");
    ask_time();
    start_workers(workers);
    add_bias(bias);
    normalise(region);
    if (stall > 0 && count % 250 == 125)
      count % 500 == 125 ? rebuild_index(stall) : await_disk(stall);
  }
  if (number("--outside") > 0) {
    for (auto&& [step, size] : meter.steps(std::array{32})) step.add(size);
    evaluate(number("--outside"));
  }
  if (number("--read-between") > 0) read_between_ranges(meter, number("--read-between"));
  if (number("--eval") > 0) {
    const auto pause = meter.pause("eval");
    evaluate(number("--eval"));
  }
  return number("--exit");
}

}  // namespace model

int main(int argc, char** argv) {
  const example::Arguments arguments(argc, argv,
                                     {{"--steps", "300"},
                                      {"--multiply", "3000"},
                                      {"--bias", "100"},
                                      {"--region", "500"},
                                      {"--blas", "0"},
                                      {"--sleep-us", "0"},
                                      {"--stall", "0"},
                                      {"--eval", "0"},
                                      {"--outside", "0"},
                                      {"--read-between", "0"},
                                      {"--between-epochs", "0"},
                                      {"--decode", "0"},
                                      {"--deadlock-at", "0"},

                                      {"--workers", "0"},
                                      {"--in-thread", "0"},

                                      {"--exit", "0"}});
  if (arguments.number("--in-thread", 0) == 0) return model::train(arguments);
  int code = 0;
  std::thread([&] { code = model::train(arguments); }).join();
  return code;
}
