#include "profile/function_tables.hpp"

#include <algorithm>
#include <cmath>

#include "model/timeline.hpp"
#include "output/json.hpp"
#include "stacks/charging.hpp"
#include "stepmeter/basics/escape.hpp"
#include "stepmeter/log/timed_steps.hpp"

namespace stepmeter::cli {
namespace {

constexpr const char* waiting_for_cpu = "(waiting for a CPU)";
constexpr const char* not_sampled = "(not sampled)";

/// What the samples of one row have in common.
struct RowKey {
  TimeKind kind = TimeKind::step;
  std::string phase;
  std::string name;
  std::string callee = {};

  bool operator<(const RowKey& other) const {
    return std::tie(kind, phase, name, callee) <
           std::tie(other.kind, other.phase, other.name, other.callee);
  }
};

struct RowTime : SampledTime {
  HottestFrame hottest;
};

using RowTimes = std::map<RowKey, RowTime>;

RowTimes row_times_of(const StackSamples& samples, const Charging& charging) {
  RowTimes rows;
  for (const auto& [place, time] : samples.times) {
    const Charge charge = charging.of(*place.stack);
    RowTime& row = rows[{place.kind, place.phase, charge.name, charge.callee}];
    row.add(time);
    if (!charge.frames.empty()) row.hottest.add(charge.frames[0], time.seconds);
  }
  return rows;
}

FunctionRow row_of(const RowKey& key, const RowTime& time) {
  return {key.phase, key.kind == TimeKind::other_thread, key.name, key.callee, time.hottest.line()};
}

void sort_largest_first(std::vector<FunctionRow>& rows) {
  std::stable_sort(rows.begin(), rows.end(), [](const FunctionRow& left, const FunctionRow& right) {
    return left.seconds > right.seconds;
  });
}

/// A single sample may have met the step's ordinary work, unless the function has next to none.
bool is_more_than_chance(const SampledTime& in_step, double ordinary_seconds) {
  const bool has_several_samples = in_step.seconds * in_step.seconds > 1.2 * in_step.squares;
  return has_several_samples || ordinary_seconds < 0.01 * in_step.seconds;
}

/// Each slow step is put down to the function in which it spent most beyond an ordinary step's
/// time. If the wait for a CPU is most of what it lost, no function is to blame.
std::vector<FunctionRow> rows_of_slow_steps(const Profile& profile, const Charging& charging,
                                            RowTimes all) {
  const double median = detail::Histogram(profile.step_times).quantiles().p50.value_or(0);
  std::vector<SampledStep> slow = profile.slowest;
  while (!slow.empty() && !detail::is_stall(slow.back().samples.step_seconds, median))
    slow.pop_back();
  StackSamples of_slow;
  for (const SampledStep& step : slow) of_slow.add(step.samples);
  RowTimes in_slow = row_times_of(of_slow, charging);
  const std::int64_t ordinary_steps = profile.samples.steps - of_slow.steps;

  std::map<RowKey, FunctionRow> rows;
  for (const auto& [step, samples] : slow) {
    const double lost = samples.step_seconds - median;
    RowKey cause{TimeKind::step, "", waiting_for_cpu};
    double most = samples.cpu_wait_seconds;
    for (const auto& [key, time] : row_times_of(samples, charging)) {
      const double ordinary =
          ratio(all[key].seconds - in_slow[key].seconds, ordinary_steps).value_or(0);
      if (key.kind == TimeKind::step && time.seconds - ordinary > most &&
          is_more_than_chance(time, ordinary))
        most = time.seconds - ordinary, cause = key;
    }
    if (most < (cause.name == waiting_for_cpu ? lost / 2 : lost / 10)) continue;
    if (rows.count(cause) == 0) rows[cause] = row_of(cause, in_slow[cause]);
    rows[cause].seconds += lost;
    rows[cause].slow_steps.push_back(step);
  }
  std::vector<FunctionRow> list;
  list.reserve(rows.size());
  for (auto& row : rows) list.push_back(std::move(row.second));
  sort_largest_first(list);
  return list;
}

std::string phase_label(const FunctionRow& row) {
  return row.in_other_thread ? "other threads" : row.phase.empty() ? "any" : row.phase;
}

std::string folded_name(const std::string& name) {
  std::string text = detail::one_line(name);
  std::replace(text.begin(), text.end(), ';', ':');
  return text;
}

Json json_of(const FunctionRow& row) {
  return {{"name", row.name},
          {"phase", text_or_null(row.phase)},
          {"callee", text_or_null(row.callee)},
          {"location", text_or_null(row.location)}};
}

}  // namespace

ProfileResult result_of(const std::string& name, const Profile& profile, SamplingCost cost) {
  constexpr double smallest_share = 0.005;
  const StackSamples& samples = profile.samples;
  const Charging charging({&samples});
  RowTimes rows = row_times_of(samples, charging);
  const double step_seconds = ratio(samples.step_seconds, samples.steps).value_or(0);
  ProfileResult result{name,
                       samples.steps,
                       samples.count,
                       step_seconds,
                       {},
                       rows_of_slow_steps(profile, charging, rows),
                       cost};
  const double explained = samples.total_of(TimeKind::step).seconds + samples.cpu_wait_seconds;
  rows[{TimeKind::step, "", waiting_for_cpu}].seconds = samples.cpu_wait_seconds;
  rows[{TimeKind::step, "", not_sampled}].seconds = samples.step_seconds - explained;
  rows[{TimeKind::other_thread, "", not_sampled}].seconds =
      samples.others_cpu_seconds - samples.total_of(TimeKind::other_thread).seconds;
  for (const auto& [key, time] : rows) {
    const double share = time.seconds / std::max(samples.step_seconds, explained);
    if (share < smallest_share) continue;
    FunctionRow& row = result.functions.emplace_back(row_of(key, time));
    row.seconds = share * step_seconds;
    row.share = share;
  }
  sort_largest_first(result.functions);
  return result;
}

Document document_of(const ProfileResult& result) {
  Section section{
      fmt::format("{}: {} samples of {}, at {} a step", result.name, result.samples,
                  counted(static_cast<std::size_t>(result.steps), "step"),
                  seconds_text(result.step_seconds)),
      {},
      {fmt::format("Sampling took {} of one CPU in the program's threads, and {} in stepmeter",
                   percent_text(result.cost.in_program), percent_text(result.cost.in_command))}};
  // The phases come in the order of their largest functions.
  Strings phases;
  for (const FunctionRow& row : result.functions) {
    if (!lists(phases, phase_label(row))) phases.push_back(phase_label(row));
  }
  Table table{{"phase", "function", "per step", "share", "line"}, {}};
  for (const std::string& phase : phases) {
    std::size_t count = 0;
    for (const FunctionRow& row : result.functions) {
      if (phase_label(row) != phase) continue;
      table.rows.push_back({++count == 1 ? phase : "", with_callee(row.name, row.callee),
                            seconds_text(row.seconds), percent_text(row.share), row.location});
    }
  }
  section.tables.push_back(without_empty_last_column(std::move(table)));
  if (result.in_slow_steps.empty()) return {section};

  Table slow{{"function", "phase", "lost", "in steps", "line"}, {}};
  for (const FunctionRow& row : result.in_slow_steps) {
    Strings steps;
    for (std::size_t at = 0; at < std::min<std::size_t>(row.slow_steps.size(), 3); ++at)
      steps.push_back(std::to_string(row.slow_steps[at]));
    if (row.slow_steps.size() > steps.size())
      steps.push_back(fmt::format("and {} more", row.slow_steps.size() - steps.size()));
    slow.rows.push_back({with_callee(row.name, row.callee), row.phase, seconds_text(row.seconds),
                         joined(steps), row.location});
  }
  return {section,
          {"slow steps, which took over three times the median",
           {without_empty_last_column(std::move(slow))},
           {}}};
}

std::string profile_json(const ProfileResult& result) {
  Json json{{"name", result.name},        {"steps", result.steps},
            {"samples", result.samples},  {"batch_cost", result.step_seconds},
            {"functions", Json::array()}, {"slow_steps", Json::array()}};
  for (const FunctionRow& row : result.functions) {
    Json& added = json["functions"].emplace_back(json_of(row));
    added.update({{"ns", std::llround(row.seconds * 1e9)},
                  {"share", row.share},
                  {"other_thread", row.in_other_thread}});
  }
  json["sampling_cost"] = {{"in_program", result.cost.in_program},
                           {"in_command", result.cost.in_command}};
  for (const FunctionRow& row : result.in_slow_steps)
    json["slow_steps"]
        .emplace_back(json_of(row))
        .update({{"lost_ns", std::llround(row.seconds * 1e9)}, {"steps", row.slow_steps}});
  return json_text(json);
}

std::string folded_text(const Profile& profile, double period_seconds) {
  ByName<double> seconds;
  for (const auto& [place, time] : profile.samples.times) {
    std::string path =
        folded_name(place.kind == TimeKind::other_thread ? "other threads" : place.phase);
    for (auto frame = place.stack->rbegin(); frame != place.stack->rend(); ++frame)
      path += ';' + folded_name(frame->function->label());
    seconds[path + (place.is_asleep ? ";(asleep)" : "")] += time.seconds;
  }
  std::string text;
  for (const auto& [path, time] : seconds)
    text += fmt::format("{} {}\n", path, std::max(std::llround(time / period_seconds), 1LL));
  return text;
}

}  // namespace stepmeter::cli
