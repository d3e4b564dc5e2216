#include "goodput/goodput_view.hpp"

#include <algorithm>
#include <cmath>

#include "output/job_view.hpp"
#include "output/json.hpp"

namespace stepmeter::cli {
namespace {

/// Such as `12.50 s` or `3:10:00`.
std::string length_text(std::int64_t ns) {
  if (ns == 0) return "0";
  const std::int64_t seconds = std::llround(to_seconds(ns));
  if (seconds < 600) return detail::duration_text(ns);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string start_text(std::string started) {
  std::replace(started.begin(), started.end(), 'T', ' ');
  return started.substr(0, 19);
}

Table time_table(const Training& training) {
  const auto row = [&](const std::string& label, std::int64_t ns, const std::string& what) {
    return Strings{label, length_text(ns), percent_text(ratio(ns, training.wall_ns)), what};
  };
  const auto steps = [](std::int64_t count) {
    return counted(static_cast<std::size_t>(count), "step");
  };
  const TrainingTime& time = training.time;
  Table table{
      {"part", "time", "share", "what it is"},
      {row("kept", time.kept, steps(training.kept_steps) + " that no later attempt ran again"),
       row("redone", time.redone, steps(training.redone_steps) + " that a later attempt ran again"),
       row("startup", time.startup, "the extra time that warm-up steps took"),
       row("paused", time.paused, "all pauses")}};
  for (const auto& [name, pause] : training.pauses) {
    table.rows.push_back(
        row("paused: " + name, pause.ns, counted(static_cast<std::size_t>(pause.count), "pause")));
  }
  table.rows.push_back(row("down", time.down, "from an attempt's last record to the next start"));
  table.rows.push_back(row("other", time.other, "outside steps and pauses, and aborted steps"));
  return table;
}

Table attempts_table(const Training& training) {
  Table table{{"attempt", "started (UTC)", "host", "ranks", "steps", "redone", "ips", "lasted",
               "ended", "then down"},
              {}};
  for (const Attempt& attempt : training.attempts) {
    const Job& job = *attempt.job;
    table.rows.push_back(
        {std::to_string(table.rows.size() + 1), start_text(time_text(job.start_seconds)),
         job.run.context.host, std::to_string(job.run.world_size), steps_text(attempt),
         std::to_string(attempt.redone_steps), number_text(job.summary.ips),
         length_text(attempt.wall_ns), ending_of(training, attempt),
         &attempt == &training.attempts.back() ? "" : length_text(attempt.time.down)});
  }
  return table;
}

Json json_of(const TrainingTime& time) {
  return {{"kept", time.kept},     {"redone", time.redone}, {"startup", time.startup},
          {"paused", time.paused}, {"down", time.down},     {"other", time.other}};
}

Json json_of(const Attempt& attempt) {
  const Job& job = *attempt.job;
  const bool has_steps = attempt.last_step >= attempt.first_step;
  return {{"run", job.run.run},
          {"source", job.source},
          {"started", job.run.started},
          {"host", job.run.context.host},
          {"world_size", job.run.world_size},
          {"status", to_string(job.summary.status)},
          {"first_step", attempt.first_step},
          {"last_step", has_steps ? Json(attempt.last_step) : Json()},
          {"redone_steps", attempt.redone_steps},
          {"ips", or_null(job.summary.ips)},
          {"wall_ns", attempt.wall_ns},
          {"time_ns", json_of(attempt.time)}};
}

}  // namespace

std::string ending_of(const Training& training, const Attempt& attempt) {
  const Job& job = *attempt.job;
  if (job.recovered) return &attempt == &training.attempts.back() ? "killed or running" : "killed";
  return job.summary.status == Status::ok ? "finished" : to_string(job.summary.status);
}

std::string steps_text(const Attempt& attempt) {
  if (attempt.last_step < attempt.first_step)
    return fmt::format("none from {}", attempt.first_step);
  return fmt::format("{} to {}", attempt.first_step, attempt.last_step);
}

std::string rate_unit_of(const Training& training) {
  return (training.kept_samples > 0 ? unit_of(*training.attempts[0].job) : "steps") + "/s";
}

std::optional<double> rate_of(const Training& training) {
  return training.kept_samples > 0 ? training.ips()
                                   : per_second(training.kept_steps, training.wall_ns);
}

Section section_of(const Training& training) {
  return {fmt::format("{}: goodput {}, {} {} over {} and {}", training.name,
                      percent_text(training.goodput()), number_text(rate_of(training)),
                      rate_unit_of(training), length_text(training.wall_ns),
                      counted(training.attempts.size(), "attempt")),
          {time_table(training), attempts_table(training)},
          training.notes};
}

OverviewRow row_of(const Training& training) {
  return {training.name,
          training.lacks_logs ? "logs missing" : "resumed",
          number_text(rate_of(training)) + ' ' + rate_unit_of(training),
          "",
          fmt::format("goodput {} over {}", percent_text(training.goodput()),
                      counted(training.attempts.size(), "attempt")),
          training.lacks_logs ? Concern::broken : Concern::none,
          HUGE_VAL};
}

std::string goodput_json(const std::vector<Training>& trainings) {
  Json list = Json::array();
  for (const Training& training : trainings) {
    Json pauses = Json::object();
    for (const auto& [name, pause] : training.pauses)
      pauses[name] = {{"count", pause.count}, {"ns", pause.ns}};
    Json attempts = Json::array();
    for (const Attempt& attempt : training.attempts) attempts.push_back(json_of(attempt));
    list.push_back({{"name", training.name},
                    {"attempts", training.attempts.size()},
                    {"wall_ns", training.wall_ns},
                    {"time_ns", json_of(training.time)},
                    {"goodput", or_null(training.goodput())},
                    {"ips", or_null(training.ips())},
                    {"redone_steps", training.redone_steps},
                    {"kept_steps", training.kept_steps},
                    {"unit", unit_of(*training.attempts[0].job)},
                    {"pauses", std::move(pauses)},
                    {"by_attempt", std::move(attempts)},
                    {"notes", training.notes}});
  }
  return json_text({{"trainings", std::move(list)}});
}

}  // namespace stepmeter::cli
