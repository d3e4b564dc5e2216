#include "process/activity.hpp"

#include <algorithm>
#include <cmath>

#include "process/processes.hpp"
#include "stepmeter/system/kernel_files.hpp"

namespace stepmeter::cli {

Activity::Totals Activity::totals_of(std::int64_t pid) {
  constexpr std::size_t resident_field = 21;
  Totals totals;
  const Strings fields = stat_fields_of(pid);
  if (fields.size() <= resident_field) return totals;
  totals.cpu_seconds = cpu_seconds_of(pid);
  totals.resident_pages = parse_integer(fields[resident_field]).value_or(0);
  totals.is_stopped = is_one_of(fields[0], {"T", "t"});
  const std::string io = detail::read_start(fmt::format("/proc/{}/io", pid));
  for (const std::string_view line : split(io, '\n'))
    add_to(totals.bytes_moved, parse_integer(split(line, ' ').back()).value_or(0));
  return totals;
}

void Activity::look_if_due(double now, double span_seconds, const ListProcesses& processes) {
  const double due_after =
      is_known() ? std::clamp(span_seconds, first_span_seconds, 10.0) : first_span_seconds;
  if (looks_ > 0 && now - looked_at_ < due_after) return;
  std::map<std::int64_t, Totals> totals;
  double cpu_seconds = 0;
  bool works = false;
  for (const std::int64_t pid : processes()) {
    if (runs_own_program(pid)) continue;  // A relay reads about the program all the time.
    const Totals& own = totals[pid] = totals_of(pid);
    const auto before = totals_.find(pid);
    if (before != totals_.end()) cpu_seconds += own.cpu_seconds - before->second.cpu_seconds;
    works = works || before == totals_.end() || own.is_stopped ||
            own.bytes_moved != before->second.bytes_moved ||
            own.resident_pages > before->second.resident_pages;
  }
  if (works || cpu_seconds >= 0.05 * (now - looked_at_) || looks_ == 0) {
    worked_at_ = now;
  } else if (looks_ == 1) {
    worked_at_ = -HUGE_VAL;
  }
  totals_ = std::move(totals);
  looked_at_ = now;
  ++looks_;
}

}  // namespace stepmeter::cli
