// Runs the checks of CUDA: checks run GROUP..., checks NAME, checks device or checks hang.
#include "gpu/checks.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <vector>

namespace checks {
namespace {

/// For `stepmeter watch` to end. The kernel gives up after a minute, in case nobody does.
bool hang() {
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, nullptr, 24, 1ms);
  take_steps(meter, nullptr, 1, 60s);
  take_steps(meter, nullptr, 5, 1ms);
  return false;
}

bool describe_device() {
  cudaDeviceProp properties{};
  int driver = 0;
  must(cudaGetDeviceProperties(&properties, 0));
  must(cudaDriverGetVersion(&driver));
  std::printf("%s, with a driver for CUDA %d.%d", properties.name, driver / 1000,
              driver % 1000 / 10);
  return true;
}

int run_check(const std::function<bool()>& check) {
  int devices = 0;
  const cudaError_t error = cudaGetDeviceCount(&devices);
  if (error != cudaSuccess || devices == 0)
    return std::printf("%s", cudaGetErrorString(error)), skipped;
  return check() ? 0 : 1;
}

/// Each in a process of its own, in which CUDA has not been started. Returns whether none failed.
bool run_group(const Checks& group) {
  bool all_passed = true;
  for (const auto& [name, check] : group) {
    std::printf("%-36s", name.c_str());
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      std::exit(run_check(check));
    }
    int status = -1;
    waitpid(child, &status, 0);
    const bool was_skipped = WIFEXITED(status) && WEXITSTATUS(status) == skipped;
    std::puts(status == 0 ? " [ok]" : was_skipped ? " [SKIPPED]" : " [FAILED]");
    all_passed = all_passed && (status == 0 || was_skipped);
  }
  return all_passed;
}

int run(const std::vector<std::string>& words) {
  std::map<std::string, Checks> groups{{"wait", wait_checks()},         {"loop", loop_checks()},
                                       {"harm", harm_checks()},         {"limit", limit_checks()},
                                       {"slowdown", slowdown_checks()}, {"span", span_checks()},
                                       {"cost", cost_checks()}};
  if (words.size() > 1 && words[0] == "run") {
    bool all_passed = true;
    for (std::size_t at = 1; at < words.size(); ++at)
      all_passed = run_group(groups.at(words[at])) && all_passed;
    return all_passed ? 0 : 1;
  }
  Checks all{{"device", describe_device}, {"hang", hang}};
  for (auto& group : groups) all.merge(group.second);
  return words.size() == 1 && all.count(words[0]) == 1 ? run_check(all[words[0]]) : 2;
}

}  // namespace
}  // namespace checks

int main(int argc, char** argv) { return checks::run({argv + 1, argv + argc}); }
