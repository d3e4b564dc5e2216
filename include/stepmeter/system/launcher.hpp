// Reads rank, world size and job from the variables that launchers set.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "stepmeter/diagnosis/warnings.hpp"
#include "stepmeter/system/environment.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

struct Launch {
  std::int64_t rank = 0;
  std::int64_t world_size = 1;
  std::string job;
  std::int64_t local_ranks = 1;
  std::string_view launcher = {};
  bool has_job_variable = false;
  bool has_local_ranks = false;
};

struct Launcher {
  std::string_view name;
  const char* rank;
  const char* world_size;
  const char* job;
  const char* job_part;  ///< Tells apart the attempts or steps of one job.
  const char* local_ranks;
  const char* other_local_ranks = "";
};

// Slurm is last because the others inherit its per-node ranks when run under srun. SLURM_NTASKS
// would not do: plain sbatch sets it for a lone process.
constexpr std::array<Launcher, 6> launchers{{
    {"torchrun", "RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT",
     "LOCAL_WORLD_SIZE", "LOCAL_SIZE"},
    {"paddle", "PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM", "PADDLE_JOB_ID", "",
     "PADDLE_LOCAL_SIZE"},
    {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"jsrun", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "LSB_JOBID", "PMIX_NAMESPACE",
     "JSM_NAMESPACE_LOCAL_SIZE"},
    {"mpich", "PMI_RANK", "PMI_SIZE", "", "", "MPI_LOCALNRANKS"},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID",
     "SLURM_STEP_TASKS_PER_NODE"},
}};

/// From a plain number, or from Slurm's list for all nodes, in which `2(x3),1` is 2, 2, 2 and 1.
STEPMETER_COLD inline std::int64_t ranks_on_node(std::string_view list, std::int64_t node) {
  std::int64_t ranks = 1;
  for (const std::string_view item : split(list, ',')) {
    const std::size_t times = (std::min)(item.find("(x"), item.size());
    ranks = parse_integer(item.substr(0, times), 1).value_or(1);
    node -= times < item.size()
                ? parse_integer(item.substr(times + 2, item.size() - times - 3)).value_or(1)
                : 1;
    if (node < 0) break;
  }
  return ranks;
}

/// Empty unless its rank and size are both set. A bad value warns, if `warnings` is not null.
STEPMETER_COLD inline std::optional<Launch> read_launch(const Launcher& launcher,
                                                        const Environment& environment,
                                                        Warnings* warnings) {
  const auto rank_text = environment.get(launcher.rank);
  const auto size_text = environment.get(launcher.world_size);
  if (!rank_text || !size_text) return std::nullopt;
  const auto rank = parse_integer(*rank_text);
  const auto size = parse_integer(*size_text);
  if (!rank || !size || *rank >= *size) {
    if (warnings == nullptr) return std::nullopt;
    warnings->bad_setting(
        std::string(launcher.rank) + " and " + launcher.world_size,
        "'" + *rank_text + "' and '" + *size_text +
            "' are ignored. They take whole numbers, the rank from 0 and below the size");
    return std::nullopt;
  }
  Launch launch{*rank, *size, environment.get(launcher.job).value_or("")};
  launch.has_job_variable = !launch.job.empty();
  // torchrun's default, which all jobs that were given no id share.
  if (launcher.name == "torchrun" && launch.job == "none") launch.job.clear();
  launch.launcher = launcher.name;
  const auto part = environment.get(launcher.job_part);
  if (!launch.job.empty() && part) launch.job += '.' + *part;
  auto local_ranks = environment.get(launcher.local_ranks);
  if (!local_ranks) local_ranks = environment.get(launcher.other_local_ranks);
  launch.has_local_ranks = local_ranks.has_value();
  launch.local_ranks =
      ranks_on_node(local_ranks.value_or(""),
                    parse_integer(environment.get("SLURM_NODEID").value_or("")).value_or(0));
  return launch;
}

/// Whether the variables of `first` were only copied from `later`, as by `srun --mpi=pmi2` or a
/// script, or were set outside it, as by a pod in which mpirun runs.
STEPMETER_COLD inline bool gives_way(const Launch& first, const Launch& later) noexcept {
  if (first.has_job_variable) return false;
  if (later.world_size > first.world_size) return later.launcher != "srun";
  return !first.has_local_ranks && later.world_size == first.world_size;
}

/// Takes all values from the first launcher whose rank and size are its own. If that makes this a
/// rank 0, which another launcher says it is not, the job probably has several. That warns, unless
/// the program `knows_rank`.
STEPMETER_COLD inline Launch detect_launch(const Environment& environment, Warnings& warnings,
                                           bool knows_rank = false) {
  std::optional<Launch> found;
  const Launcher* source = nullptr;
  for (const Launcher& launcher : launchers) {
    auto launch = read_launch(launcher, environment, found ? nullptr : &warnings);
    if (!launch) continue;
    if (!found || gives_way(*found, *launch)) {
      found = std::move(launch);
      source = &launcher;
    } else if (!knows_rank && !found->has_job_variable && found->rank == 0 && launch->rank != 0) {
      warnings.bad_setting(
          source->rank,
          fmt::format("it makes this process rank 0, but {} says {}. If it is left over, unset it; "
                      "if it is right, set STEPMETER_RANK=0",
                      launcher.rank, launch->rank));
    }
  }
  return found.value_or(Launch());
}

}  // namespace detail
STEPMETER_NAMESPACE_END
