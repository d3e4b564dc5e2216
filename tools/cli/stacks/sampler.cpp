#include "stacks/sampler.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <ctime>
#include <thread>

#include "process/open_files.hpp"
#include "process/preloading.hpp"
#include "process/process_watch.hpp"
#include "process/processes.hpp"
#include "stacks/charging.hpp"
#include "stacks/cpu_visit.hpp"
#include "stacks/meter_thread.hpp"
#include "stacks/pool_reader.hpp"
#include "stacks/unwinder.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/system/kernel_files.hpp"

namespace stepmeter::cli {
namespace {

double own_cpu_seconds() { return ratio(std::clock(), CLOCKS_PER_SEC).value_or(0); }

std::string name_of(std::int64_t pid) {
  return std::string(trim(detail::read_start(fmt::format("/proc/{}/comm", pid))));
}

std::string not_loaded_problem(const std::string& program) {
  return fmt::format(
      "functions of '{}' are not named, as stepmeter's library does not sample it. It must be "
      "linked dynamically, get LD_PRELOAD, and leave that library's descriptor open",
      program);
}

/// Before 5.9, a timer's signal could cut a call short.
bool has_safe_timers() {
  utsname system{};
  ::uname(&system);
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  return std::pair(major, std::strtol(rest + 1, nullptr, 10)) >= std::pair(5L, 9L);
}

}  // namespace

std::string why_no_sampling() {
  if (std::string cause = why_no_stacks(); !cause.empty()) return cause;
  if (!has_safe_timers())
    return "no functions are named, as a sample could cut a call short before Linux 5.9";
  const std::string cause = why_no_preloading();
  return cause.empty() ? "" : "no functions are named, as " + cause;
}

Invocation sampled(Invocation invocation, const SamplerSettings& settings) {
  // A little less, or a timer would often just miss a tick.
  invocation.variables[preload::period_variable] =
      std::to_string(std::llround(0.9e9 * settings.period_seconds));
  return preloading(std::move(invocation));
}

struct Sampler::Process {
  Process(std::int64_t id, PoolReader its_pool, CodeFiles& files)
      : pid(id), pool(std::move(its_pool)), space(id, files) {}

  /// To the meters of that thread, and as another thread's to one meter of each other name.
  void give_to_meters(Observation observation, std::int64_t thread) {
    std::set<std::string_view> names;
    for (const bool in_other_thread : {false, true}) {
      observation.in_other_thread = in_other_thread;
      for (MeterThread& each : meters) {
        if (!in_other_thread && (thread == 0 || !each.is_thread(thread))) continue;
        const bool is_first = names.insert(each.meter().page().run().name).second;
        if (is_first || !in_other_thread) each.meter().add(observation);
      }
    }
  }

  std::int64_t pid;
  std::string name = name_of(pid);
  std::int64_t parent = parent_of(pid);
  bool is_relay = runs_own_program(pid);
  PoolReader pool;
  AddressSpace space;
  std::list<MeterThread> meters;                        ///< Those that have not finished.
  std::optional<std::int64_t> cpu_ns = cpu_ns_of(pid);  ///< Empty once it has ended.
  std::int64_t copying_ns = 0;
  bool has_many_samples = false;  ///< Its pool might fill up if the looks were rare.
};

Sampler::Sampler(SamplerSettings settings, StackTable& stacks, ListProcesses list_processes)
    : settings_(std::move(settings)), stacks_(stacks), list_processes_(std::move(list_processes)) {}

Sampler::~Sampler() = default;

bool Sampler::has_meter() const {
  return std::any_of(processes_.begin(), processes_.end(),
                     [](const auto& process) { return !process.second.meters.empty(); });
}

// To wake up costs more than all that a look does. Running threads need it only to empty the pool.
double Sampler::seconds_between_looks() const {
  constexpr double relaxed_seconds = 0.04;
  const auto needs_looks = [](const MeterThread& each) {
    return each.sleeps() || each.meter().has_many_marks();
  };
  const bool is_needed = std::any_of(processes_.begin(), processes_.end(), [&](const auto& each) {
    const Process& process = each.second;
    return process.has_many_samples ||
           std::any_of(process.meters.begin(), process.meters.end(), needs_looks);
  });
  if (!has_meter() || shared_cpu()) return std::min(settings_.period_seconds, relaxed_seconds);
  return std::max(2 * settings_.period_seconds, is_needed ? 0 : relaxed_seconds);
}

std::optional<std::size_t> Sampler::shared_cpu() const {
  for (const auto& process : processes_) {
    for (const MeterThread& each : process.second.meters) {
      if (each.shared_cpu()) return each.shared_cpu();
    }
  }
  return std::nullopt;
}

void Sampler::note_problem(std::string problem) {
  if (problem_.empty()) problem_ = std::move(problem);
}

// A listing may read all of /proc. It is frequent while the program starts, and then rare.
void Sampler::list_processes_if_due(std::int64_t now_ns) {
  if (now_ns < next_listing_ns_) return;
  const double before = own_cpu_seconds();
  listed_ = list_processes_();
  const double cost = own_cpu_seconds() - before;
  const double pause =
      std::clamp(to_seconds(now_ns - start_ns_) / 4, 10 * cost, std::max(0.2, 400 * cost));
  next_listing_ns_ = now_ns + std::llround(1e9 * pause);
}

void Sampler::search(std::int64_t now_ns) {
  list_processes_if_due(now_ns);
  const double before = own_cpu_seconds();
  for (const std::int64_t pid : listed_) search_in(pid);
  const double cost = own_cpu_seconds() - before;
  const bool has_found = has_meter() && profiles_.count(whole_program_name) == 0;
  const double pause = has_found ? std::clamp(to_seconds(now_ns - start_ns_) / 4, 50 * cost,
                                              std::max(0.2, 1000 * cost))
                                 : 50 * cost;
  next_search_ns_ = now_ns + std::llround(1e9 * pause);
}

void Sampler::search_in(std::int64_t pid) {
  constexpr std::size_t most_processes = 1024;
  const std::vector<OpenFile> files = open_files_of(pid);
  for (const PageFile& file : memory_files_in(files, preload::pool_file_name)) {
    if (processes_.size() == most_processes || seen_files_.count(file.inode) != 0) continue;
    PoolReader pool(file.path);
    if (!pool.is_open()) continue;
    seen_files_.insert(file.inode);
    processes_.erase(pid);  // It has run another program since.
    processes_.try_emplace(pid, pid, std::move(pool), stacks_.files);
  }
  const auto is_ring = [](const OpenFile& file) { return file.target == "anon_inode:[io_uring]"; };
  if (processes_.count(pid) != 0 && std::any_of(files.begin(), files.end(), is_ring))
    processes_.at(pid).pool.refuse(preload::Refusal::has_io_uring);
  for (const PageFile& file : memory_files_in(files, detail::page_file_name)) {
    if (seen_files_.count(file.inode) == 0) add_meter(pid, file);
  }
}

void Sampler::add_meter(std::int64_t pid, const PageFile& file) {
  PageReader page(file);
  if (!page.problem().empty() || own_pid_of(pid) != page.run().context.pid) return;
  seen_files_.insert(file.inode);
  const std::string name = page.run().name;
  if (!settings_.name.empty() && name != settings_.name) return;
  if (name != whole_program_name) drop_whole_program();
  if (processes_.count(pid) == 0) return note_problem(not_loaded_problem(name_of(pid)));
  if (name == whole_program_name && !profiles_.empty()) return;
  processes_.at(pid).meters.emplace_back(
      pid, FollowedMeter(std::move(page), settings_.windows, profiles_[name]));
}

// It stands in only for a program with no meter.
void Sampler::drop_whole_program() {
  for (auto& process : processes_) {
    process.second.meters.remove_if(
        [](MeterThread& each) { return each.meter().page().run().name == whole_program_name; });
  }
  profiles_.erase(whole_program_name);
}

Sampler::Process* Sampler::metered_ancestor_of(Process& process) {
  Process* ancestor = &process;
  for (std::size_t left = processes_.size(); ancestor->meters.empty(); --left) {
    const auto parent = processes_.find(ancestor->parent);
    if (parent == processes_.end() || left == 0) return nullptr;
    ancestor = &parent->second;
  }
  return ancestor;
}

void Sampler::take_samples(Process& process) {
  Process* const metered = process.is_relay ? nullptr : metered_ancestor_of(process);
  std::size_t count = 0;
  process.pool.take_samples([&](const preload::SampleSlot& slot, const ThreadState& state) {
    ++count;
    if (metered == nullptr) return;
    metered->give_to_meters(
        {slot.at_ns, stacks_.entry_for(unwind(state, process.space)), to_seconds(slot.cpu_ns)},
        slot.thread);
  });
  process.has_many_samples = process.has_many_samples || count > preload::SamplePool::size / 4;
  const std::int64_t copied_ns = std::exchange(process.copying_ns, process.pool.copying_ns());
  const std::optional<std::int64_t> used_ns = std::exchange(process.cpu_ns, cpu_ns_of(process.pid));
  if (metered == nullptr) return;
  copying_ns_ += process.copying_ns - copied_ns;
  // Each meter takes its own thread's time off again.
  Observation counts{detail::steady_ns()};
  counts.others_cpu_seconds =
      used_ns && process.cpu_ns ? to_seconds(*process.cpu_ns - *used_ns) : 0;
  metered->give_to_meters(counts, 0);
  if (const std::string cause = process.pool.refusal(); !cause.empty()) {
    note_problem(fmt::format("functions of '{}' are not named, as it {}", process.name, cause));
    process.meters.clear();
  }
}

void Sampler::look_at_meters(Process& process, std::int64_t until_ns) {
  for (auto each = process.meters.begin(); each != process.meters.end();) {
    const bool has_ended = !process.cpu_ns || each->meter().page().has_finished();
    if (!has_ended)
      each->look([&](std::int64_t pid, const ThreadState& state) {
        const auto found = processes_.find(pid);
        return found != processes_.end() ? stacks_.entry_for(unwind(state, found->second.space))
                                         : nullptr;
      });
    if (each->refusal() != 0 && !has_ended) {
      note_problem(fmt::format("functions that sleep are not named, as {}",
                               ptrace_refusal_text(each->refusal())));
    }
    each->meter().catch_up(has_ended ? INT64_MAX : until_ns);
    if (has_ended) next_search_ns_ = 0;
    each = has_ended ? process.meters.erase(each) : std::next(each);
  }
}

void Sampler::look(std::int64_t until_ns) {
  for (auto& process : processes_) take_samples(process.second);
  for (auto process = processes_.begin(); process != processes_.end();) {
    look_at_meters(process->second, until_ns);
    process = process->second.cpu_ns ? std::next(process) : processes_.erase(process);
  }
}

ByName<Profile> Sampler::sample_until(const std::function<bool()>& is_over) {
  constexpr std::int64_t time_to_fill_a_slot_ns = 1'000'000;
  std::minstd_rand random{std::random_device()()};
  CpuVisit visit;
  double cpu_seconds = own_cpu_seconds();
  for (std::int64_t last_ns = detail::steady_ns(); !is_over();) {
    // A thread that shares its CPU gets it back at a tick, so the next tick would often find it at
    // the same place. Our waking up on that CPU hands it over at other moments.
    visit.go_to(shared_cpu());
    // At a fixed period, the looks might keep in time with the steps.
    const double seconds =
        seconds_between_looks() * std::uniform_real_distribution(0.5, 1.5)(random);
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    const std::int64_t now_ns = detail::steady_ns();
    const bool is_metered = has_meter();
    const std::int64_t gap_ns = now_ns - std::exchange(last_ns, now_ns);
    if (to_seconds(gap_ns) > seconds + 1) {  // As after Ctrl-Z.
      for (auto& process : processes_) {
        for (MeterThread& each : process.second.meters) each.meter().skip_steps();
      }
    }
    if (now_ns >= next_search_ns_) search(now_ns);
    look(now_ns - time_to_fill_a_slot_ns);
    const double earlier_cpu_seconds = std::exchange(cpu_seconds, own_cpu_seconds());
    if (is_metered) metered_ns_ += gap_ns, own_cpu_seconds_ += cpu_seconds - earlier_cpu_seconds;
  }
  look(INT64_MAX);
  if (profiles_.empty()) {
    note_problem(
        "no functions are named, as no live page of a meter was seen. The program must run on this "
        "host, be built on stepmeter 0.2 or later, and leave STEPMETER_LIVE on");
  }
  processes_.clear();
  stacks_.files.name_functions();
  check_profiles();
  return std::move(profiles_);
}

void Sampler::check_profiles() {
  for (const auto& [name, profile] : profiles_) {
    // The process of a relay's meter has a pool, even if the program has none.
    const StackSamples& samples = profile.samples;
    const double seconds = samples.step_seconds - samples.cpu_wait_seconds;
    if (seconds > 50 * settings_.period_seconds &&
        samples.total_of(TimeKind::step).seconds < seconds / 10)
      note_problem(not_loaded_problem(name));
    const Charging charging({&profile.samples});
    std::map<std::string, double> by_file;
    for (const auto& [place, time] : profile.samples.times)
      by_file[charging.of(*place.stack).stripped_file] += time.seconds;
    by_file.erase("");
    const std::string file = largest_in(by_file);
    if (by_file[file] > profile.samples.step_seconds / 10)
      note_problem(stripped_file_problem(file));
  }
}

SamplingCost Sampler::cost() const {
  return {ratio(copying_ns_, metered_ns_).value_or(0),
          ratio(own_cpu_seconds_, to_seconds(metered_ns_)).value_or(0)};
}

}  // namespace stepmeter::cli
