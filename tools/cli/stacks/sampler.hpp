// Collects the samples of a program's processes, and gives them to its meters.
#pragma once

#include <functional>
#include <list>
#include <random>
#include <set>

#include "process/child.hpp"
#include "stacks/followed_meter.hpp"
#include "stacks/stack_table.hpp"
#include "stepmeter/api/manual_clock.hpp"

namespace stepmeter::cli {

struct SamplerSettings {
  /// The kernel fires a timer of CPU time only at its tick, which is usually this long.
  double period_seconds = 0.004;
  std::string name = {};  ///< Of the meters; empty for all.
  std::vector<detail::Window> windows = {};
};

/// Shares of one CPU, over the time in which a meter was open.
struct SamplingCost {
  double in_program = 0;
  double in_command = 0;
};

/// Why nothing can be sampled on this system, with the remedy; empty if it can.
std::string why_no_sampling();

/// With the variables that make its threads take samples.
Invocation sampled(Invocation invocation, const SamplerSettings& settings);

/// Owns the profiles, and what is known of each process.
class Sampler {
 public:
  using ListProcesses = std::function<std::vector<std::int64_t>()>;

  /// Only if `why_no_sampling` is empty. The list has parents before their children.
  Sampler(SamplerSettings settings, StackTable& stacks, ListProcesses list_processes);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  /// Returns the profiles by the name of their meters, with their functions named.
  ByName<Profile> sample_until(const std::function<bool()>& is_over);

  /// What has kept functions from being named, with the remedy; empty if nothing has.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] SamplingCost cost() const;

 private:
  struct Process;

  [[nodiscard]] bool has_meter() const;
  [[nodiscard]] double seconds_between_looks() const;
  /// Of any meter's thread.
  [[nodiscard]] std::optional<std::size_t> shared_cpu() const;
  /// And sets the next search so that searching takes little of the time.
  void search(std::int64_t now_ns);
  void list_processes_if_due(std::int64_t now_ns);
  void search_in(std::int64_t pid);
  void add_meter(std::int64_t pid, const PageFile& file);
  void drop_whole_program();
  /// Null if neither it nor a process that it comes from has a meter.
  Process* metered_ancestor_of(Process& process);
  void take_samples(Process& process);
  void look_at_meters(Process& process, std::int64_t until_ns);
  void look(std::int64_t until_ns);
  void note_problem(std::string problem);
  void check_profiles();

  SamplerSettings settings_;
  StackTable& stacks_;
  ListProcesses list_processes_;
  std::map<std::int64_t, Process> processes_;
  std::set<std::uint64_t> seen_files_;  ///< The inodes of pages and pools.
  ByName<Profile> profiles_;
  std::string problem_;
  std::vector<std::int64_t> listed_;
  std::int64_t start_ns_ = detail::steady_ns();
  std::int64_t next_listing_ns_ = 0;
  std::int64_t next_search_ns_ = 0;
  std::int64_t metered_ns_ = 0;
  std::int64_t copying_ns_ = 0;
  double own_cpu_seconds_ = 0;
};

}  // namespace stepmeter::cli
