// CPU time within steps, memory and child processes, against what the test itself uses.
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <numeric>
#include <stepmeter/engine/step_usage.hpp>

#include "support/background.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

Duration cpu_used() {
  return Duration(stepmeter::detail::cpu_ns(stepmeter::detail::CpuOf::process).value());
}

/// It takes this much CPU time, however long that takes.
void use_cpu(Duration length) {
  for (const Duration end = cpu_used() + length; cpu_used() < end;) {
  }
}

void bind_to_one_cpu() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
}

struct RealRig : Rig {
  RealRig() {
    options.clock = nullptr;
    options.warmup_steps = 10;
  }

  void work(int count, Duration length) {
    for (int taken = 0; taken < count; ++taken) {
      const auto step = meter.step(1);
      use_cpu(length);
    }
  }
};

doctest::Approx near_ms(double value) { return doctest::Approx(value * ms).epsilon(0.1); }

}  // namespace

TEST_CASE_FIXTURE(RealRig, "CPU time leaves out warm-up, pauses, sleep and the time outside steps" *
                               times_something()) {
  open();
  work(15, 2ms);
  {
    const auto pause = meter.pause("eval");
    use_cpu(100ms);
  }
  work(15, 2ms);
  use_cpu(100ms);
  meter.epoch(2);
  for (int taken = 0; taken < 10; ++taken) {
    const auto step = meter.step(1);
    use_cpu(2ms);
    std::this_thread::sleep_for(5ms);
  }
  use_cpu(100ms);
  CHECK(static_cast<double>(meter.finish().step_cpu_ns.value()) == near_ms(60));
  for (const stepmeter::Interval& interval : seen->intervals)
    CHECK(static_cast<double>(interval.step_cpu_ns.value()) == near_ms(20));
}

TEST_CASE("steps before unannounced work are taken to use the CPU as those before them did") {
  stepmeter::detail::StepShare share;
  share.add(1000, 0, 0, false);
  share.add(1050, 100, 100, false);
  CHECK(share.report(true) == 50);
  share.add(5000, 1040, 40, true);
  CHECK(share.report(false) == 20);
  share.add(5004, 1040, 40, true);
  CHECK(share.report(true) == 24);
  CHECK(!share.report(true));
}

TEST_CASE_FIXTURE(RealRig, "the total is whole although very short intervals get no reading" *
                               times_something()) {
  options.log_every = 1;
  open();
  const Duration before = cpu_used();
  work(1010, 200us);
  const stepmeter::Summary summary = meter.finish();
  CHECK(summary.step_cpu_ns.value() >= 180 * ms);
  CHECK(summary.step_cpu_ns.value() <= (cpu_used() - before).count());
  const auto has_reading = [](const stepmeter::Interval& each) {
    return each.step_cpu_ns.has_value();
  };
  CHECK(std::count_if(seen->intervals.begin(), seen->intervals.end(), has_reading) < 500);
  CHECK(seen->intervals.back().memory_bytes > 0);
}

TEST_CASE("a step's time is its CPU time and its wait for a CPU, beside a rival on the same one" *
          times_something()) {
  if (missing(stepmeter::detail::thread_cpu_wait_ns().has_value(), "schedstat")) return;
  const Outcome outcome = in_child([] {
    bind_to_one_cpu();
    const Background rival([] { use_cpu(60s); });
    RealRig rig;
    rig.options.log_path = "-";
    rig.open();
    rig.work(60, 4ms);
  });
  const Json summary = records_of(outcome.out, "summary").at(0);
  const double cpu_ns = summary.at("step_cpu_ns");
  const double wait_ns = summary.at("step_cpu_wait_ns");
  CHECK(cpu_ns == near_ms(200));
  CHECK(wait_ns > cpu_ns / 2);
  CHECK(cpu_ns + wait_ns == doctest::Approx(summary.at("batch_ns").get<double>()).epsilon(0.2));
}

TEST_CASE("a wait for a CPU in the meter's own work stays in the steps, and a sleep does not" *
          times_something()) {
  if (missing(stepmeter::detail::thread_cpu_wait_ns().has_value(), "schedstat")) return;
  struct Dawdler : stepmeter::Sink {
    void on_interval(const stepmeter::Interval& /*interval*/) override {
      for (int count = 0; count < 4; ++count) sched_yield();
      std::this_thread::sleep_for(10ms);
    }
  };
  const Outcome outcome = in_child([] {
    bind_to_one_cpu();
    const Background rival([] { use_cpu(60s); });
    RealRig rig;
    rig.options.log_path = "-";
    rig.options.warmup_steps = 0;
    rig.options.sinks = {std::make_shared<Dawdler>()};
    rig.open();
    const std::int64_t before_ns = *stepmeter::detail::thread_cpu_wait_ns();
    rig.work(195, 600us);
    std::cerr << *stepmeter::detail::thread_cpu_wait_ns() - before_ns;
  });
  const Json summary = records_of(outcome.out, "summary").at(0);
  const double wait_ns = std::stod(outcome.err);
  const double batch_ns = summary.at("batch_ns");
  const double cpu_ns = summary.at("step_cpu_ns");
  CHECK(wait_ns > 50 * ms);
  CHECK(batch_ns == doctest::Approx(cpu_ns + wait_ns).epsilon(0.1));
  CHECK(summary.at("step_cpu_wait_ns").get<double>() == doctest::Approx(wait_ns).epsilon(0.1));
  CHECK(summary.at("reader_ns") < batch_ns / 10);
  CHECK(summary.at("time_ns").at("meter") > 200 * ms);
}

TEST_CASE_FIXTURE(Rig, "memory counts what the program writes, and not a file that it maps") {
  constexpr std::int64_t size = 64 << 20;
  const Folder folder;
  const int file = ::open(folder.write("data", std::string(size, 'x')).c_str(), O_RDONLY);
  open();
  steps(10, 1, 1s);
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
  steps(10, 1, 1s);
  void* own = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memset(own, 1, size);
  steps(10, 1, 1s);
  const auto growth = [&](std::size_t at) {
    return static_cast<double>(seen->intervals.at(at).memory_bytes.value() -
                               seen->intervals.at(at - 1).memory_bytes.value()) /
           size;
  };
  CHECK(growth(1) < 0.1);
  CHECK(growth(2) == doctest::Approx(1).epsilon(0.1));
  CHECK(!finish().step_cpu_ns);
  munmap(mapped, size);
  munmap(own, size);
  close(file);
}

TEST_CASE("a user in thousands of groups, who has a long status, gets the figures on memory") {
  const Outcome outcome = in_child([] {
    std::vector<gid_t> groups(5000);
    std::iota(groups.begin(), groups.end(), 1'000'000'000);
    if (setgroups(groups.size(), groups.data()) != 0) _exit(77);
    Rig rig;
    rig.options.log_path = "-";
    rig.open();
    rig.steps(10, 1, 1s);
  });
  if (missing(outcome.code != 77, "root, to join groups")) return;
  CHECK(records_of(outcome.out, "interval").at(0).at("memory_bytes") > 0);
  CHECK(records_of(outcome.out, "summary").at(0).at("resources").at("peak_memory_bytes") > 0);
}

TEST_CASE("a child process is noted, whether it has ended or not, and is left for the program") {
  for (const int kind : {0, 1, 2}) {
    const Outcome outcome = in_child([kind] {
      Rig rig;
      rig.options.log_path = "-";
      rig.open();
      if (kind > 0 && fork() == 0) _exit(0);
      if (kind == 1) wait(nullptr);
      rig.meter.finish();
      if (kind == 2 && wait(nullptr) < 0) _exit(1);
    });
    CHECK(outcome.code == 0);
    CHECK(records_of(outcome.out, "summary").at(0).at("resources").at("child_processes") ==
          (kind > 0));
  }
}
