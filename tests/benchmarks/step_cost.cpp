// What metering costs, beside its floor and its peers: interleaved, and the best of many rounds.
// Exits 1 if a target is missed.
#include <fcntl.h>
#include <stepmeter/stepmeter.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stepmeter/engine/clock.hpp>
#include <stepmeter/stepmeter.hpp>
#include <stepmeter/system/machine.hpp>

#if defined(TRACY_ENABLE)
#include <tracy/Tracy.hpp>
#endif

namespace {

using Steady = std::chrono::steady_clock;
using stepmeter::detail::MachineTime;

struct Case {
  const char* name;
  std::function<void(int)> loop;
  int count;
  double ns = 1e18;
};

template <class Value>
void keep(const Value& value) {
  __asm__ volatile("" : : "m"(value) : "memory");
}

/// The barrier stands for the work of a real step, so that no state stays in registers.
template <class Step>
Case timed(const char* name, Step step, int count = 100'000) {
  return {name,
          [step](int steps) mutable {
            for (int taken = 0; taken < steps; ++taken) step(), keep(taken);
          },
          count};
}

stepmeter::Meter open_meter(const std::function<void(stepmeter::Options&)>& adjust = {}) {
  stepmeter::Options options;
  options.log_every = 1'000'000'000;
  options.text = "off";
  options.use_environment = false;
  if (adjust) adjust(options);
  return stepmeter::open(options);
}

/// As the usual fifteen lines do it: a stamp before the read, after it, and after the step.
struct HandWritten {
  void operator()() {
    const auto start = Steady::now();
    reader += std::chrono::duration<double>(Steady::now() - start).count();
    batch += std::chrono::duration<double>(Steady::now() - start).count();
    samples += 32;
    keep(*this);
  }

  double reader = 0;
  double batch = 0;
  double samples = 0;
};

bool report(const Case& measured, const Case& against, double target = 0) {
  const double ratio = measured.ns / against.ns;
  std::printf("%-34s %9.1f ns %6.2fx %s", measured.name, measured.ns, ratio, against.name);
  if (target > 0) std::printf(" (target %.2fx%s)", target, ratio > target ? ": MISSED" : "");
  std::puts("");
  return target <= 0 || ratio <= target;
}

std::int64_t peak_memory() { return stepmeter::detail::peak_memory_bytes().value_or(0); }

bool memory_stays_and_totals_agree() {
  auto meter =
      open_meter([](auto& options) { options.log_every = 1000, options.warmup_steps = 0; });
  Steady::time_point start;
  std::int64_t start_ns = 0;
  std::int64_t early = 0;
  peak_memory();
  for (int taken = 1; taken <= 100'000'000; ++taken) {
    meter.step(32).end();
    if (taken != 10'000) continue;
    start = Steady::now();
    start_ns = meter.last_interval().elapsed_ns;
    early = peak_memory();
  }
  const std::chrono::duration<double, std::nano> elapsed = Steady::now() - start;
  const std::int64_t growth = peak_memory() - early;
  const double error =
      static_cast<double>(meter.last_interval().elapsed_ns - start_ns) / elapsed.count() - 1;
  std::printf(
      "from 10^4 to 10^8 steps, memory grows by %lld bytes; the total is %+.5f%% from "
      "steady_clock's\n",
      static_cast<long long>(growth), 100 * error);
  return growth <= 65'536 && std::abs(error) < 1e-4;
}

/// A child has none of Tracy's threads, which allocate as they start.
bool holds_in_child(bool (*check)()) {
  if (fork() == 0) {
    const bool holds = check();
    std::fflush(stdout);
    _exit(holds ? 0 : 1);
  }
  int status = 0;
  return wait(&status) > 0 && status == 0;
}

}  // namespace

int main() {
  bool met = holds_in_child(memory_stays_and_totals_agree);  // First: a used heap hides growth.
  const std::string log =
      std::filesystem::temp_directory_path() / ("step_cost-" + std::to_string(getpid()));
  auto plain = open_meter();
  auto steady = open_meter([](auto& options) { options.cycle_counter = false; });
  auto disabled = open_meter([](auto& options) { options.enabled = false; });
  auto logging = open_meter([&](auto& options) { options.log_every = 1, options.log_path = log; });
  auto few = open_meter();
  auto many = open_meter();
  const auto open_step = few.step(32);
  const auto crowded_step = many.step(32);
  for (int name = 0; name < 1000; ++name) many.phase("layer" + std::to_string(name)).end();

  for (int taken = 0; taken < 100'000; ++taken) logging.step(32).end();
  std::string record;
  std::ifstream written(log);
  for (std::string line; std::getline(written, line);) record = line + '\n';
  const int file = ::open(log.c_str(), O_WRONLY | O_APPEND);
  std::filesystem::remove(log);

  stepmeter_options c_options = stepmeter_default_options();
  c_options.log_every = 1'000'000'000;
  c_options.text = "off";
  c_options.use_environment = 0;
  stepmeter_meter* from_c = stepmeter_open(&c_options);

  // The command reads the meters' live pages all the while.
  const std::string watch =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("stepmeter");
  const pid_t watcher = fork();
  if (watcher == 0) {
    dup2(::open("/dev/null", O_WRONLY), STDOUT_FILENO);
    _exit(execl(watch.c_str(), "stepmeter", "watch", nullptr));
  }

  const std::vector<int> batches(100'000, 32);
  std::uint64_t sum = 0;
  std::vector<Case> cases {
    timed("the floor",
          [&] {
            const auto start = MachineTime::ticks();
            sum += MachineTime::ticks() - start;
          }),
        timed("an empty step", [&] { auto step = plain.step(32); }),
        timed("a phase", [&] { auto phase = few.phase("forward"); }),
        timed("a phase among 1,000 names", [&] { auto phase = many.phase("forward"); }),
        timed("a disabled step", [&] { auto step = disabled.step(32); }),
        timed("a hand-written std::chrono step", HandWritten()),
        timed("two steady_clock reads", [] { Steady::now(), Steady::now(); }),
        timed("an empty step on steady_clock", [&] { auto step = steady.step(32); }),
        timed(
            "a bare write", [&] { keep(write(file, record.data(), record.size())); }, 2000),
        timed(
            "a step that closes an interval", [&] { auto step = logging.step(32); }, 2000),
        timed(
            "open and finish", [] { open_meter().finish(); }, 20),
        timed("an empty step from C",
              [&] { stepmeter_step_begin(from_c, 32), stepmeter_step_end(from_c); }),
        {"an empty step of steps()",
         [&](int /*count*/) {
           for (auto&& [step, batch] : plain.steps(batches)) step.add(batch), keep(batch);
         },
         static_cast<int>(batches.size())},
#if defined(TRACY_ENABLE)
        timed(
            "Tracy: two zones and a frame mark",
            [] {
              { ZoneScopedN("reader"); }
              { ZoneScopedN("step"); }
              FrameMark;
            },
            20'000),
#endif
  };
  for (int round = 0; round < 60; ++round) {
    for (Case& each : cases) {
      const auto start = Steady::now();
      each.loop(each.count);
      each.ns = std::min(
          each.ns,
          std::chrono::duration<double, std::nano>(Steady::now() - start).count() / each.count);
    }
  }
  if (waitpid(watcher, nullptr, WNOHANG) == 0) {
    kill(watcher, SIGKILL);
  } else {
    std::puts("the command has not been built, so no watcher was reading");
  }
  std::printf("the floor, two cycle-counter reads, is %.1f ns\n", cases[0].ns);
  met &= report(cases[1], cases[0], 1.4);
  met &= report(cases[12], cases[1], 1.1);
  met &= report(cases[11], cases[0], 1.5);
  met &= report(cases[2], cases[0], 1.4);
  met &= report(cases[3], cases[0], 1.4);
  met &= report(cases[4], cases[0], 0.2);
  report(cases[5], cases[0]);
  if (cases.size() > 13) report(cases[13], cases[0]);
  met &= report(cases[7], cases[6], 1.25);
  met &= report(cases[9], cases[8], 3);
  met &= report(cases[10], {"a millisecond", {}, 0, 1e6}, 2);
  stepmeter_close(from_c, STEPMETER_OK);
  return met ? 0 : 1;
}
