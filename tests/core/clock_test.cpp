#include <stepmeter/engine/clock.hpp>

#include "support/rig.hpp"

namespace {

/// A machine whose counter makes three ticks a nanosecond, and can be made to jump.
struct FakeTime {
  static std::int64_t ns() {
    ++steady_reads;
    return true_ns;
  }
  static std::uint64_t ticks() { return static_cast<std::uint64_t>(3 * true_ns + jump_ticks); }

  static inline std::int64_t true_ns = 0;
  static inline std::int64_t jump_ticks = 0;
  static inline int steady_reads = 0;
};

/// Reads the clock every microsecond, and returns its largest error.
struct ClockRig {
  std::int64_t run(int microseconds) {
    std::int64_t worst = 0;
    bool forwards = true;
    for (int read = 0; read < microseconds; ++read) {
      FakeTime::true_ns += 1000;
      const std::int64_t now = clock.now_ns();
      forwards = forwards && now >= last;
      worst = std::max(worst, std::abs(now - FakeTime::true_ns));
      last = now;
    }
    CHECK(forwards);
    return worst;
  }

  stepmeter::detail::BasicClock<FakeTime> clock{nullptr, true};
  std::int64_t last = 0;
};

}  // namespace

TEST_CASE_FIXTURE(ClockRig,
                  "the counter is right from the first reading, and soon spares the steady clock") {
  CHECK(run(5000) <= 1);
  FakeTime::steady_reads = 0;
  CHECK(run(100'000) <= 1);
  CHECK(FakeTime::steady_reads <= 100);
}

TEST_CASE_FIXTURE(ClockRig,
                  "a counter that jumps never turns time back, and leaves no lasting error") {
  for (const std::int64_t jump : {-3'000'000'000'000, -9000L, 900'000L, 3'000'000'000'000}) {
    run(5300);
    FakeTime::jump_ticks += jump;
    CHECK(run(5000) <= 1'050'000);
    CHECK(run(5000) <= 1);
  }
}
