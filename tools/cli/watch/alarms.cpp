#include "watch/alarms.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "stepmeter/diagnosis/memory_rules.hpp"
#include "watch/live_figures.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t most_named = 3;

std::string and_joined(Strings parts, const char* last_joint = " and ") {
  if (parts.size() < 2) return joined(parts);
  const std::string last = std::move(parts.back());
  parts.pop_back();
  return joined(parts) + last_joint + last;
}

std::string place_text(const Scope& scope) {
  if (scope.is_outside())
    return fmt::format("the code outside the loop after step {}", scope.step - 1);
  switch (scope.kind) {
    case ScopeKind::step: return fmt::format("`step` {}", scope.step);
    case ScopeKind::phase: return fmt::format("the phase `{}` of step {}", scope.name, scope.step);
    case ScopeKind::transfer:
      return fmt::format("the transfer `{}` of step {}", scope.name, scope.step);
    case ScopeKind::pause:
    case ScopeKind::first_pause:
      return fmt::format("the pause `{}` at step {}", scope.name, scope.step);
    default: return fmt::format("`{}` of step {}", scope.text(), scope.step);
  }
}

/// What some ranks do alike, with the verb for one or for several.
std::string doing(const LiveMeter& rank, bool several, bool is_suspect, double now) {
  const char* is = several ? "are" : "is";
  const char* has = several ? "have" : "has";
  if (rank.state == MeterState::finished)
    return fmt::format("{} finished at step {}, with the status {}", has, rank.step(),
                       to_string(rank.summary.status));
  if (!rank.took_step && rank.state == MeterState::running && !is_suspect)
    return fmt::format("{} taken no step", has);
  const bool died = rank.state == MeterState::dead;
  if (!rank.has_page() && rank.pause && !died) {
    const std::string& name = rank.pause->name;
    return fmt::format(
        "{} {} ago, and {} written no record since",
        name == detail::outside_name ? "left the loop" : "began the pause `" + name + '`',
        span_text(now - rank.active_at), has);
  }
  if (!rank.has_page()) {
    return fmt::format("{} after step {}, {} ago",
                       died ? "died, with the last record" : "stopped writing records", rank.step(),
                       span_text(now - rank.active_at));
  }
  const Scope& scope = rank.scopes.back();
  if (died) return "died in " + place_text(scope);
  if (rank.state == MeterState::stopped)
    return fmt::format("{} stopped, by a signal or a debugger, in {}", is, place_text(scope));
  if (rank.wait() != nullptr && !is_suspect)
    return fmt::format("{} in {}", several ? "wait" : "waits", place_text(*rank.wait()));
  if (!is_suspect) return fmt::format("{} in {}", is, place_text(scope));
  return fmt::format("{} been in {} for {}", has, place_text(scope), span_text(now - scope.begin));
}

/// A clause for each set of ranks that are at one place, the first of them first.
Strings clauses_of(const LiveMeters& ranks, const LiveJob& job, bool are_suspects, double now) {
  std::vector<LiveMeters> sets;
  std::map<std::string, std::size_t> indexes;
  for (LiveMeter* rank : ranks) {
    const std::string place = fmt::format(
        "{} {} {} {}", to_string(rank->state), rank->took_step, rank->step(),
        rank->has_page() ? rank->scopes.back().text() : rank->pause.value_or(CurrentPause()).name);
    const std::size_t index = indexes.try_emplace(place, sets.size()).first->second;
    if (index == sets.size()) sets.emplace_back();
    sets[index].push_back(rank);
  }
  Strings clauses;
  std::size_t left_out = 0;
  for (const LiveMeters& set : sets) {
    if (clauses.size() == most_named) {
      left_out += set.size();
      continue;
    }
    std::string who = job.meters[0]->run.world_size > 1 ? ranks_text(set)
                      : job.meters.size() > 1           ? counted(set.size(), "meter")
                                                        : "it";
    const std::string& host = set[0]->run.context.host;
    if (are_suspects && set.size() == 1 &&
        (host != job.meters[0]->run.context.host || host != job.meters.back()->run.context.host))
      who += " on " + host;
    clauses.push_back(who + ' ' + doing(*set[0], set.size() > 1, are_suspects, now));
  }
  if (left_out > 0)
    clauses.push_back(counted(left_out, "more rank") +
                      (left_out > 1 ? " are elsewhere" : " is elsewhere"));
  return clauses;
}

std::string doubt_about(const LiveJob& job) {
  const LiveMeter& first = *job.meters[0];
  const auto unseen = first.run.world_size - job.rank_count;
  std::string text;
  if (job.suspects.empty() && first.run.world_size > 1) {
    text = ". stepmeter cannot tell which rank is the cause";
  } else if (job.suspects.empty() && first.wait() != nullptr && job.is_hung) {
    text = ". stepmeter cannot tell why that does not end";
  } else if (job.is_hung && !job.suspects.empty() &&
             job.suspects[0]->state == MeterState::running && job.suspects[0]->wait() != nullptr) {
    text =
        ". As all ranks wait, stepmeter cannot tell for certain, but that one may have skipped a "
        "transfer";
  }
  if (unseen > 0)
    text += fmt::format(". It sees nothing of {} of the {} ranks", unseen, first.run.world_size);
  if (job.is_hung && !first.has_page())
    text += ". A log cannot tell a hang from a kill, or from a long first step or pause";
  return text;
}

}  // namespace

std::string ranks_text(const LiveMeters& ranks) {
  constexpr std::size_t most_parts = 6;
  Strings parts;
  std::size_t at = 0;
  while (at < ranks.size() && parts.size() < most_parts) {
    std::size_t last = at;
    while (last + 1 < ranks.size() && ranks[last + 1]->run.rank - 1 == ranks[last]->run.rank)
      ++last;
    if (last < at + 3) last = at;
    parts.push_back(std::to_string(ranks[at]->run.rank) +
                    (last > at ? '-' + std::to_string(ranks[last]->run.rank) : ""));
    at = last + 1;
  }
  if (at < ranks.size()) parts.push_back(fmt::format("{} more", ranks.size() - at));
  return (ranks.size() > 1 ? "ranks " : "rank ") + and_joined(parts);
}

std::string alarm_of(const LiveJob& job, double now) {
  const std::string name = job.name();
  if (!job.silent.empty())
    return fmt::format("{} goes on, but {}", name,
                       and_joined(clauses_of(job.silent, job, true, now)));
  if (!job.is_in_trouble() || job.is_bystander) return "";
  LiveMeters others;
  std::copy_if(job.meters.begin(), job.meters.end(), std::back_inserter(others),
               [&](const LiveMeter* rank) { return !job.suspects_rank(*rank); });
  Strings clauses = clauses_of(job.suspects, job, true, now);
  for (std::string& clause : clauses_of(others, job, false, now))
    clauses.push_back(std::move(clause));
  const bool tells_age = !job.suspects.empty() && job.suspects[0]->state == MeterState::running;
  const std::string what = job.state() == MeterState::dead ? "is dead"
                           : tells_age                     ? "is hung"
                                       : "has been hung for " + span_text(now - job.active_at());
  return fmt::format("{} {}: {}{}", name, what, and_joined(clauses, ", and "), doubt_about(job));
}

std::string memory_warning_of(const LiveJob& job) {
  const LiveMeter* meter = fastest_growing(job.meters);
  if (meter == nullptr) return "";
  detail::Findings findings;
  detail::add_memory_growth(findings, meter->summary).flag("is_brief", true);
  std::vector<Finding> worded;
  findings.move_to(worded, meter->run);
  if (worded.empty()) return "";
  const MemoryGrowth& growth = meter->summary.memory_growth.value();
  std::string text =
      fmt::format("{}{}: {}", job.name(),
                  meter->run.world_size > 1 ? fmt::format(", rank {}", meter->run.rank) : "",
                  worded[0].message);
  const auto step = static_cast<double>(meter->progress.step);
  const auto pace = ratio(to_seconds(meter->progress.elapsed_ns),
                          step - static_cast<double>(meter->run.options.first_step) + 1);
  if (growth.limit_step && pace && !meter->has_ended())
    text += ", in " + span_text((static_cast<double>(*growth.limit_step) - step) * *pace);
  return text;
}

}  // namespace stepmeter::cli
