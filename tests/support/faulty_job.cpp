// An MPI job that `stepmeter watch` must judge: healthy but uneven, or with one planted fault.
#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <stepmeter/stepmeter.hpp>
#include <thread>

#include "common/arguments.hpp"

namespace {

void work(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

/// It strikes one rank in one step, and touches a file as it does.
class Fault {
 public:
  Fault(const example::Arguments& arguments, int rank)
      : kind_(arguments.number("--rank", 0) == rank ? arguments.text("--fault") : ""),
        step_(arguments.number("--step", 1)),
        file_(arguments.text("--touch")) {}

  [[nodiscard]] bool strikes(const std::string& kind, int step) const {
    if (kind != kind_ || step != step_) return false;
    std::ofstream(file_) << kind;
    return true;
  }

  void may_stick(const std::string& kind, int step) const {
    if (!strikes(kind, step)) return;
    while (true) pause();
  }

 private:
  std::string kind_;
  int step_;
  std::string file_;
};

void exchange(stepmeter::Meter& meter, const char* name, MPI_Comm ranks) {
  const auto transfer = meter.transfer(name, sizeof(float));
  float value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_FLOAT, MPI_SUM, ranks);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const example::Arguments arguments(argc, argv,
                                     {{"--steps", "100"},
                                      {"--fault", "none"},  // read, phase, skip, stop or kill
                                      {"--rank", "0"},
                                      {"--step", "1"},
                                      {"--touch", "/dev/null"},
                                      {"--wait-for", "/dev/null"},  // A file, before step 1.
                                      {"--server", "0"},
                                      {"--long-ms", "0"}});
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const bool serves = rank == 0 && arguments.number("--server", 0) != 0;
  MPI_Comm workers = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, serves ? 1 : 0, rank, &workers);
  const Fault fault(arguments, rank);
  const int long_ms = arguments.number("--long-ms", 0);  // The first step, and the checkpoints.

  stepmeter::Options options;
  options.text = "off";
  options.total_steps = arguments.number("--steps", 1);
  auto meter = stepmeter::open(options);
  options.name = "eval";
  auto idle_meter = stepmeter::open(options);
  while (access(arguments.text("--wait-for").c_str(), F_OK) != 0) {
    const auto waiting = meter.pause("start");  // Short pauses show that the job is not hung.
    work(10);
  }
  for (int number = 1; number <= options.total_steps; ++number) {
    if (serves) {
      float value = 0;
      MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      continue;
    }
    work(1);
    fault.may_stick("read", number);
    auto step = meter.step(32);
    {
      const auto phase = meter.phase("forward");
      work(number == 1 ? long_ms / 2 : 8);
      fault.may_stick("phase", number);
      if (fault.strikes("stop", number)) std::raise(SIGSTOP);
      if (fault.strikes("kill", number)) std::raise(SIGKILL);
    }
    if (!fault.strikes("skip", number)) exchange(meter, "gradients", MPI_COMM_WORLD);
    exchange(meter, "loss", workers);
    step.metric("loss", 2 + 10.0 / (number + 9));
    step.end();
    if (number == 2) idle_meter.step(1).end();
    if (long_ms == 0 || number % 30 != 0 || rank != 1) continue;
    const auto checkpoint = meter.pause("checkpoint");
    work(long_ms * (1 + number / 30 % 3));
  }
  meter.finish();
  idle_meter.finish();
  MPI_Finalize();
}
