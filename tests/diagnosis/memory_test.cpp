// Leaks and healthy growth, on made-up readings.
#include <array>
#include <cmath>
#include <random>
#include <stepmeter/system/memory_room.hpp>
#include <thread>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

constexpr double mib = 1 << 20;

stepmeter::detail::MemoryRoom made_up_room;

/// A run that is read every ten steps. Its memory is a function of the share of the run that is
/// done.
struct MadeUpMemory {
  int steps = 1000;
  std::function<double(double)> bytes_at;
  int epochs = 0;  ///< 0 for no labels.
  double limit = 1e12;
  int ranks = 1;
  int leaking_ranks = 1;
  std::function<double(double)> address_space_at = {};  ///< If the limit is that of `ulimit -v`.
  int pause_every = 0;                                  ///< Steps.

  [[nodiscard]] std::optional<stepmeter::MemoryGrowth> growth_at(double share) const {
    stepmeter::Run run;
    run.context.local_ranks = ranks;
    stepmeter::detail::MemoryForecast forecast(run, [] { return made_up_room; });
    made_up_room = {0, "cgroup", true};
    if (address_space_at) made_up_room = {0, "ulimit", false};
    stepmeter::Interval interval;
    for (interval.step = 10; static_cast<double>(interval.step) <= share * steps;
         interval.step += 10) {
      const double done = static_cast<double>(interval.step) / steps;
      const double bytes = bytes_at(done);
      interval.memory_bytes = std::llround(bytes);
      interval.elapsed_ns = interval.step * 100 * ms;
      if (epochs > 0) interval.epoch = (interval.step - 1) * epochs / steps;
      interval.pauses.clear();
      const bool has_pause =
          pause_every > 0 && interval.step > 10 && interval.step % pause_every == 10;
      interval.paused_ns = has_pause ? 1000 * ms : 0;
      if (has_pause) interval.pauses = {{"eval", {1, 999 * ms, {}}}, {"save", {1, ms, {}}}};
      made_up_room.bytes =
          limit - (address_space_at ? address_space_at(done) : leaking_ranks * bytes);
      made_up_room.peak_bytes = std::max(made_up_room.peak_bytes, bytes);
      forecast.add(interval);
    }
    return forecast.growth();
  }
};

class MemoryShapes {
 public:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  /// One of five healthy shapes, with noise, and a leak that adds `leak_share` of the memory or 20
  /// MiB.
  MadeUpMemory run(int shape, double leak_share) {
    const double base = std::exp(between(std::log(5), std::log(20'000))) * mib;
    const double size = base * between(0.1, 1);
    const double period = between(0.01, 0.2);
    const double leak = leak_share > 0 ? std::max(20 * mib, leak_share * (base + size)) : 0;
    MadeUpMemory run;
    run.steps = 10 * static_cast<int>(std::exp(between(std::log(60), std::log(3000))));
    const int epochs = static_cast<int>(between(2, 8));
    if (shape == 0) run.epochs = epochs;
    run.bytes_at = [=](double done) {
      const double phase = std::fmod(done, period) / period;
      const std::array shapes{std::min(done * epochs, 1.0),      // A cache, with labelled epochs.
                              std::min(done / period, 1.0),      // The same without.
                              1 - std::exp(-4 * done / period),  // A pool.
                              phase / 4,                         // A sawtooth.
                              phase > 0.8 ? 1.0 : 0.0};          // Evaluations.
      return base + size * shapes.at(static_cast<std::size_t>(shape)) + leak * done +
             between(0, 0.5) * mib;
    };
    return run;
  }

 private:
  std::mt19937_64 random_{25};
};

}  // namespace

TEST_CASE(
    "no healthy run in 200 has growing memory, and 95% of the leaks among the same are found") {
  MemoryShapes shapes;
  int false_findings = 0;
  int found = 0;
  for (int trial = 0; trial < 200; ++trial) {
    false_findings += shapes.run(trial % 5, 0).growth_at(1) ? 1 : 0;
    found += shapes.run(trial % 5, 0.2).growth_at(1) ? 1 : 0;
  }
  MESSAGE(found, " of 200 leaks are found");
  CHECK(false_findings == 0);
  CHECK(found >= 190);
}

TEST_CASE("a cache that fills slowly, and a pool that levels off late, are no leak") {
  for (const double end : {0.3, 0.5, 0.7, 0.85}) {
    CHECK(!MadeUpMemory{
        1000, [=](double done) {
          return (50 + 500 * std::min(done, end)) * mib;
        }}.growth_at(1));
    CHECK(!MadeUpMemory{
        1000, [=](double done) {
          return (550 - 500 * std::exp(-3 * done / end)) * mib;
        }}.growth_at(1));
    CHECK(!MadeUpMemory{1000, [=](double done) { return (done < end ? 50 : 500) * mib; }}.growth_at(
        1));
  }
}

TEST_CASE(
    "memory that each evaluation keeps is a leak, and is put down to the pauses that may keep it") {
  for (int rounds = 5; rounds <= 30; ++rounds) {
    MadeUpMemory run{100 * rounds, [=](double done) {
                       return (200 + 30 * std::floor(done * rounds - 0.01)) * mib;
                     }};
    run.pause_every = 100;
    for (const int epochs : {0, rounds}) {
      INFO(rounds, " rounds, ", epochs, " epochs");
      run.epochs = epochs;
      const stepmeter::MemoryGrowth growth = run.growth_at(1).value_or(stepmeter::MemoryGrowth());
      CHECK(growth.pauses == Strings{"eval", "save"});
      CHECK(growth.bytes_per_pause == 30 * mib);
    }
    run.bytes_at = [=](double done) { return (200 + 30 * done * rounds) * mib; };
    CHECK(run.growth_at(1).value().pauses.empty());
    run.bytes_at = [=](double done) { return (done * rounds > 1 ? 900 : 200) * mib; };
    CHECK(!run.growth_at(1));
  }
}

TEST_CASE("what each of twenty fits leaves behind is a leak, unless each has a larger model") {
  const auto findings_with = [](bool frees, bool grows) {
    return in_child([=] {
             std::vector<std::vector<char>> kept;
             for (int fit = 0; fit < 20; ++fit) {
               if (!frees || fit == 0) kept.emplace_back(20 << 20, 1);
               Rig rig;
               rig.options.clock = nullptr;
               rig.options.quiet = "unoptimised_build";
               rig.open();
               for (int number = 0; number < 3; ++number) {
                 const auto step = rig.meter.step(1);
                 std::this_thread::sleep_for(grows ? 3ms * (1 + fit * fit / 10 + fit) : 3ms);
               }
               for (const auto& finding : rig.meter.finish().findings)
                 std::puts((finding.id + ": " + finding.message).c_str());
             }
           })
        .out;
  };
  CHECK_HAS(findings_with(false, false), "memory_growing: the process keeps 2");
  CHECK_LACKS(findings_with(true, false), "memory_growing");
  CHECK_LACKS(findings_with(false, true), "memory_growing");
}

TEST_CASE("the growth per step and the step of the limit are those of the line") {
  MadeUpMemory run{1000, [](double done) { return (100 + 400 * done) * mib; }};
  run.limit = 500 * mib;
  for (const double share : {0.1, 0.5, 1.0}) {
    const stepmeter::MemoryGrowth growth = run.growth_at(share).value();
    CHECK(growth.bytes_per_step == doctest::Approx(0.4 * mib));
    CHECK(growth.limit == "cgroup");
    CHECK(std::abs(growth.limit_step.value() - 1000) <= 1);
  }
  SUBCASE("it is the teeth of a saw that reach the limit") {
    run.bytes_at = [](double done) {
      return (100 + 400 * done + std::fmod(std::round(100 * done), 5) * 25) * mib;
    };
    CHECK(std::abs(run.growth_at(0.5).value().limit_step.value() - 750) <= 20);
  }
  SUBCASE("ranks that share a limit reach it sooner, if they all leak") {
    run.ranks = 4;
    CHECK(std::abs(run.growth_at(0.5).value().limit_step.value() - 1000) <= 1);
    run.leaking_ranks = 4;
    run.limit = 2000 * mib;
    CHECK(std::abs(run.growth_at(0.5).value().limit_step.value() - 1000) <= 1);
  }
}

TEST_CASE(
    "a leak counts if it begins late, is small beside a near limit, or fills half the room in a "
    "first epoch") {
  CHECK(MadeUpMemory{
      1000, [](double done) {
        return (100 + 400 * std::max(done - 0.7, 0.0)) * mib;
      }}.growth_at(1));
  MadeUpMemory small{1000, [](double done) { return (10'000 + 100 * done) * mib; }};
  CHECK(!small.growth_at(1));
  small.limit = 10'150 * mib;
  CHECK(small.growth_at(1));
  const MadeUpMemory one_epoch{1000, [](double done) { return (100 + 900 * done) * mib; }, 1,
                               1000 * mib};
  CHECK(!one_epoch.growth_at(0.4));
  CHECK(one_epoch.growth_at(0.5));
}

TEST_CASE("a leak that begins late has its own rate, whenever it is reported") {
  for (int start = 0; start <= 700; start += 50) {
    const MadeUpMemory run{
        1000, [=](double done) { return (100 + std::max(1000 * done - start, 0.0)) * mib; }};
    CAPTURE(start);
    CHECK(run.growth_at(1));
    for (int step = 200; step <= 1000; step += 20) {
      CAPTURE(step);
      if (const auto growth = run.growth_at(step / 1000.0))
        CHECK(growth->bytes_per_step == doctest::Approx(mib).epsilon(0.01));
    }
  }
}

TEST_CASE("growth that has filled half the room stays a leak in a second epoch, unless it stops") {
  MadeUpMemory run{1000, [](double done) { return (100 + 1600 * done) * mib; }, 2, 1100 * mib};
  for (int step = 500; step <= 620; step += 10)
    CHECK(std::abs(run.growth_at((step + 1) / 1000.0).value().limit_step.value() - 625) <= 1);
  run.bytes_at = [](double done) { return (100 + 1600 * std::min(done, 0.5)) * mib; };
  for (int step = 510; step <= 620; step += 10) CHECK(!run.growth_at((step + 1) / 1000.0));
}

TEST_CASE("the forecast for ulimit counts pages that are never written, but not one jump") {
  MadeUpMemory run{1000, [](double done) { return (10 + 100 * done) * mib; }};
  run.limit = 2000 * mib;
  run.address_space_at = [](double done) { return 2000 * done * mib; };
  CHECK(std::abs(run.growth_at(0.5).value().limit_step.value() - 1000) <= 1);
  run.address_space_at = [](double done) { return (100 * done + (done > 0.3 ? 1900 : 0)) * mib; };
  for (const double share : {0.315, 0.325, 0.5})
    CHECK(std::abs(run.growth_at(share).value().limit_step.value() - 1000) <= 1);
}

TEST_CASE("the room is that of the tightest of the host, the cgroups and ulimit") {
  const Folder root;
  const auto room = [&] {
    const auto found = stepmeter::detail::memory_room_under(root.path());
    return found.limit == nullptr ? "none"
                                  : found.limit + (' ' + std::to_string(std::llround(found.bytes)));
  };
  root.write("proc/self/status", "Name:\tx\nVmSize:\t     100 kB\nVmData:\t      50 kB\n");
  root.write("proc/self/limits",
             "Max data size   unlimited  unlimited  bytes\nMax address space  unlimited  unlimited "
             " bytes\n");
  CHECK(room() == "none");
  root.write("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:   1000 kB\n");
  CHECK(room() == "host 1024000");
  root.write("proc/self/cgroup", "0::/job\n");
  root.write("sys/fs/cgroup/job/memory.max", "900000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 100000\nfile 700000\nshmem 50000\n");
  CHECK(room() == "cgroup 750000");
  root.write("proc/self/limits", "Max address space   502400   502400   bytes\n");
  CHECK(room() == "ulimit 400000");
}
