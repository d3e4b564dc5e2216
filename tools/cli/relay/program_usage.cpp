#include "relay/program_usage.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "process/processes.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/system/usage.hpp"

namespace stepmeter::cli {
namespace {

std::optional<detail::ThreadTime> time_of(std::int64_t process, std::int64_t thread) {
  const std::string text =
      detail::read_start(fmt::format("/proc/{}/task/{}/schedstat", process, thread));
  const auto fields = split(text, ' ');
  if (fields.size() < 2) return std::nullopt;
  return detail::ThreadTime{static_cast<int>(thread), parse_integer(fields[0]).value_or(0),
                            parse_integer(fields[1]).value_or(0)};
}

/// Of the orphans that this process has waited for.
std::int64_t ended_cpu_ns() {
  rusage ended{};
  ::getrusage(RUSAGE_CHILDREN, &ended);
  return (ended.ru_utime.tv_sec + ended.ru_stime.tv_sec) * 1'000'000'000 +
         (ended.ru_utime.tv_usec + ended.ru_stime.tv_usec) * 1000;
}

}  // namespace

ProgramUsage::ProgramUsage(std::int64_t program, std::int64_t start_ns)
    : start_ns_(start_ns),
      descendants_(::getpid()),
      processes_{program},
      lead_process_(program),
      lead_{static_cast<int>(program)},
      before_{start_ns},
      last_{start_ns},
      survey_{start_ns, {}} {}

void ProgramUsage::read(std::int64_t at_ns) {
  if (is_survey_due(at_ns)) survey();
  before_ = last_;
  last_.at_ns = at_ns;
  std::int64_t cpu_ns = ended_cpu_ns();
  std::int64_t bytes = 0;
  std::int64_t peak_bytes = 0;
  for (const std::int64_t process : processes_) {
    cpu_ns +=
        cpu_ns_of(process).value_or(0) + std::llround(1e9 * ended_children_cpu_seconds_of(process));
    const std::string status = detail::read_start(fmt::format("/proc/{}/status", process));
    const auto bytes_of = [&](const char* key) {
      return 1024 * detail::number_after(status, key).value_or(0);
    };
    bytes += bytes_of("\nVmRSS:") - bytes_of("\nRssFile:");
    peak_bytes += bytes_of("\nVmHWM:");
  }
  last_.cpu_ns = std::max(cpu_ns, last_.cpu_ns);
  if (bytes > 0) last_.memory_bytes = bytes;
  peak_memory_bytes_ = std::max(peak_memory_bytes_, peak_bytes);
  const std::optional<detail::ThreadTime> lead = time_of(lead_process_, lead_.id);
  if (!lead) {
    next_survey_ns_ = 0;
    return;
  }
  last_.lead_cpu_ns += lead->run_ns - lead_.run_ns;
  last_.lead_wait_ns += lead->wait_ns - lead_.wait_ns;
  lead_ = *lead;
}

void ProgramUsage::survey() {
  const std::clock_t cpu_before = std::clock();
  std::map<int, detail::ThreadTime> earlier;
  for (const detail::ThreadTime& time : survey_.threads) earlier[time.id] = time;
  if (const std::vector<pid_t>& found = descendants_.now(); !found.empty())
    processes_.assign(found.begin(), found.end());
  survey_ = {detail::steady_ns(), {}};
  std::int64_t most_ns = 0;
  const detail::ThreadTime old_lead = lead_;
  for (const std::int64_t process : processes_) {
    for (const std::int64_t thread : threads_of(process)) {
      const std::optional<detail::ThreadTime> time = time_of(process, thread);
      if (!time) continue;
      survey_.threads.push_back(*time);
      const detail::ThreadTime start{time->id, earlier[time->id].run_ns, earlier[time->id].wait_ns};
      // Among threads that do alike, the main one is the lead, and it stays so.
      const std::int64_t wanted_ns = (time->run_ns - start.run_ns + time->wait_ns - start.wait_ns) *
                                     (thread == process ? 2 : 1) * (thread == old_lead.id ? 2 : 1);
      if (wanted_ns <= most_ns) continue;
      most_ns = wanted_ns;
      lead_process_ = process;
      lead_ = thread == old_lead.id ? old_lead : start;
    }
  }
  // Often while the program starts, and for at most a thousandth of a CPU in the long run.
  const auto cost_ns =
      static_cast<std::int64_t>(1e9 * ratio(std::clock() - cpu_before, CLOCKS_PER_SEC).value_or(0));
  next_survey_ns_ = survey_.at_ns + std::min((survey_.at_ns - start_ns_) / 4,
                                             std::max<std::int64_t>(1000 * cost_ns, 200'000'000));
}

std::int64_t ProgramUsage::total_at(std::int64_t at_ns, std::int64_t UsageReading::*total) const {
  const double part =
      std::clamp(ratio(at_ns - before_.at_ns, last_.at_ns - before_.at_ns).value_or(1), 0.0, 1.0);
  return before_.*total + std::llround(part * static_cast<double>(last_.*total - before_.*total));
}

}  // namespace stepmeter::cli
