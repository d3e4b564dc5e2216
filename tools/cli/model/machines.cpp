#include "model/machines.hpp"

#include <algorithm>
#include <cmath>

namespace stepmeter::cli {
namespace {

constexpr double nearly_all = 0.98;

bool uses_device(const Job& job) {
  return job.run.options.sync || job.run.options.device.value_or("cpu") != "cpu" ||
         !job.summary.cuda_device.empty();
}

}  // namespace

MachineModel::MachineModel(const Job& job) : cpu(job.run.context.cpu_model) {
  for (const auto* device : {&job.run.context.device, &job.summary.cuda_device}) {
    if (const auto model = device->find("model"); model != device->end()) gpu = model->second;
  }
}

bool MachineModel::may_be(const MachineModel& other) const {
  const auto agree = [](const std::string& left, const std::string& right) {
    return left.empty() || right.empty() || left == right;
  };
  return agree(cpu, other.cpu) && agree(gpu, other.gpu);
}

std::string MachineModel::text() const {
  return cpu + (cpu.empty() || gpu.empty() ? "" : " with ") + gpu;
}

std::vector<JobList> like_machines(const JobList& jobs) {
  std::vector<JobList> groups;
  std::vector<MachineModel> models;
  for (const Job* job : jobs) {
    const MachineModel model(*job);
    std::size_t at = 0;
    while (at < models.size() && !models[at].may_be(model)) ++at;
    if (at == models.size()) models.push_back(model), groups.emplace_back();
    if (models[at].cpu.empty()) models[at].cpu = model.cpu;
    if (models[at].gpu.empty()) models[at].gpu = model.gpu;
    groups[at].push_back(job);
  }
  return groups;
}

double cpu_wait_share(const Figures& steps) {
  return std::min(ratio(steps.step_cpu_wait_ns.value_or(0), steps.batch_ns).value_or(0),
                  nearly_all);
}

HostWait host_wait_of(const Job& job, const Figures& steps) {
  constexpr double idle_cpus = 0.01;
  const std::optional<Resources>& used = job.summary.resources;
  if (!used || !steps.step_cpu_wait_ns || steps.batch_ns <= 0) return {};
  const double wait = cpu_wait_share(steps);

  // In turns, the period holds the other side's time too.
  const double period_ns = std::max(
      static_cast<double>(used->period_ns) - static_cast<double>(job.summary.time_ns.meter),
      static_cast<double>(job.summary.batch_ns));
  const auto other_ns = used->other_threads_cpu_ns ? used->other_threads_cpu_ns : used->cpu_ns;
  const double other_cpus = static_cast<double>(other_ns.value_or(0)) / period_ns;
  const double not_by_own_threads = std::clamp(wait - other_cpus, 0.0, nearly_all);
  const bool has_processes =
      used->child_processes.value_or(true) || job.run.context.local_ranks > 1;
  if (!has_processes && !uses_device(job) && job.meters() == 1 && other_cpus <= idle_cpus)
    return {not_by_own_threads, not_by_own_threads, true};

  // Threads that each have a CPU of their own are not in each other's way.
  const auto threads = static_cast<double>(used->active_threads.value_or(0));
  const bool threads_fit = threads > 1 && threads <= std::floor(used->usable_cpus.value_or(0));
  const double of_all_threads = static_cast<double>(used->cpu_wait_ns.value_or(0)) / period_ns;
  const double most =
      threads_fit ? std::min(std::max(wait, of_all_threads), nearly_all) : not_by_own_threads;
  const bool may_be_own = used->child_processes.value_or(true) || uses_device(job) ||
                          (job.run.context.local_ranks > 1 && used->usable_cpus < 1.0);
  return {may_be_own ? 0 : most, most, false};
}

}  // namespace stepmeter::cli
