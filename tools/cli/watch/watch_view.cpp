#include "watch/watch_view.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "output/document.hpp"
#include "output/json.hpp"
#include "output/sparkline.hpp"
#include "output/terminal_text.hpp"
#include "statistics/robust.hpp"
#include "watch/alarms.hpp"
#include "watch/live_figures.hpp"

namespace stepmeter::cli {
namespace {

/// The cells of a job's or a rank's row. Those that are unknown are empty.
struct WatchRow {
  WatchRow(std::string label, const LiveMeters& ranks, const LiveJob& job, double now)
      : name(std::move(label)) {
    const LiveFigures figures(ranks);
    const LiveMeter* shown = ranks[0];
    for (const LiveMeter* rank : ranks) {
      const auto claim = [&](const LiveMeter* each) {
        return std::tuple(each->state != MeterState::finished, job.suspects_rank(*each),
                          each->took_step && !each->has_ended());
      };
      if (claim(rank) > claim(shown)) shown = rank;
      state = std::max(state, job.state_of(*rank));
      status = std::max(status, rank->summary.status);
    }
    step = std::to_string(figures.step) +
           (figures.last_step ? '/' + std::to_string(*figures.last_step) : "");
    if (figures.seconds_left && state == MeterState::running)
      left = span_text(*figures.seconds_left);
    if (figures.rate)
      rate = fmt::format("{} {:.16}", number_text(figures.rate), detail::one_line(figures.unit));
    if (figures.trend.size() > 1) trend = sparkline(figures.trend, 8);
    if (figures.reader_share) reader = fmt::format("{:.0f}%", 100 * *figures.reader_share);
    if (figures.loss) loss = number_text(figures.loss);
    if (figures.largest != nullptr) {
      memory =
          detail::memory_text(static_cast<double>(figures.largest->summary.memory_bytes.value()));
      if (ranks.size() > 1 && ranks[0]->run.world_size > 1)
        memory += fmt::format(" (rank {})", figures.largest->run.rank);
    }
    if (state == MeterState::finished) return;
    if (!shown->has_page()) {
      scope = fmt::format("last record {} ago", span_text(now - shown->active_at));
      return;
    }
    scope = fmt::format("{:.40}", detail::one_line(shown->scopes.back().text()));
    if (!shown->has_ended()) scope += ", " + span_text(now - shown->scopes.back().begin);
  }

  [[nodiscard]] std::string state_text() const {
    return state == MeterState::finished && status != Status::ok
               ? fmt::format("finished ({})", to_string(status))
               : to_string(state);
  }

  std::string name;
  MeterState state = MeterState::finished;
  Status status = Status::ok;
  std::string step;
  std::string left;
  std::string rate;
  std::string trend;
  std::string reader;
  std::string loss;
  std::string memory;
  std::string scope;
};

std::string job_label(const LiveJob& job) {
  const Run& run = job.meters[0]->run;
  std::string label = job.name();
  const std::int64_t seen = job.rank_count;
  if (run.world_size == 1 && job.meters.size() > 1)
    return fmt::format("{} ({} meters)", label, job.meters.size());
  if (seen == 1 && (run.world_size > 1 || run.rank > 0))
    return fmt::format("{} (rank {})", label, run.rank);
  if (seen < run.world_size) return fmt::format("{} ({} of {} ranks)", label, seen, run.world_size);
  return seen > 1 ? fmt::format("{} ({} ranks)", label, seen) : label;
}

/// The ranks that differ from the usual one in state, rate or reader share; the suspects first.
LiveMeters ranks_that_differ(const LiveJob& job) {
  constexpr std::size_t most_shown = 8;
  if (job.meters.size() < 2 || job.is_bystander) return {};
  std::vector<LiveFigures> figures;
  Values rates;
  Values shares;
  for (LiveMeter* rank : job.meters) {
    const LiveFigures& own = figures.emplace_back(LiveMeters{rank});
    if (own.rate) rates.push_back(*own.rate);
    if (own.reader_share) shares.push_back(*own.reader_share);
  }
  const double rate = rates.empty() ? 0 : median_of(rates);
  const double share = shares.empty() ? 0 : median_of(shares);
  LiveMeters shown = job.suspects.empty() ? job.silent : job.suspects;
  shown.resize(std::min(shown.size(), most_shown));
  const auto show = [&](LiveMeter* rank) {
    if (shown.size() < most_shown && std::find(shown.begin(), shown.end(), rank) == shown.end())
      shown.push_back(rank);
  };
  const MeterState usual =
      job.state() == MeterState::finished ? MeterState::finished : MeterState::running;
  for (std::size_t at = 0; at < figures.size(); ++at) {
    if (job.state_of(*job.meters[at]) != usual ||
        std::fabs(figures[at].rate.value_or(rate) - rate) > 0.1 * rate ||
        std::fabs(figures[at].reader_share.value_or(share) - share) > 0.1) {
      show(job.meters[at]);
    }
  }
  if (shown.empty() || job.meters.size() > most_shown) return shown;
  return job.meters;
}

std::string cut_to(std::string text, std::size_t columns) {
  if (columns_of(text) <= columns) return text;
  while (columns_of(text) >= columns) {
    while ((static_cast<unsigned char>(text.back()) & 0xc0U) == 0x80) text.pop_back();
    text.pop_back();
  }
  return text + "…";
}

/// The header, and a line for each row. The columns that matter least go until the rest fit.
Strings table_lines(const std::vector<WatchRow>& rows, std::size_t columns) {
  Table table{
      {"job", "state", "step", "left", "rate", "trend", "reader", "loss", "memory", "now in"}, {}};
  for (const WatchRow& row : rows)
    table.rows.push_back({row.name, row.state_text(), row.step, row.left, row.rate, row.trend,
                          row.reader, row.loss, row.memory, row.scope});
  const auto drop = [&](const std::string& title) {
    const auto at =
        std::find(table.header.begin(), table.header.end(), title) - table.header.begin();
    table.header.erase(table.header.begin() + at);
    for (Strings& row : table.rows) row.erase(row.begin() + at);
  };
  Strings lines;
  for (const char* next_to_go : {"trend", "reader", "memory", "loss", "left", "rate", ""}) {
    lines.clear();
    const std::string text = terminal_table(table, any_width);
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      end = text.find('\n', begin);
      lines.push_back(text.substr(begin + 2, end - begin - 2));
    }
    const auto fits = [&](const std::string& line) { return columns_of(line) <= columns; };
    if (*next_to_go == '\0' || std::all_of(lines.begin(), lines.end(), fits)) break;
    drop(next_to_go);
  }
  return lines;
}

Json meter_json(LiveMeter& meter, const LiveJob& job, double now) {
  const LiveFigures figures({&meter});
  const Scope* scope =
      meter.has_page() && meter.state != MeterState::finished ? &meter.scopes.back() : nullptr;
  const double until = meter.state == MeterState::dead ? meter.died_at : now;
  const bool finished = meter.state == MeterState::finished;
  const std::optional<MemoryGrowth>& growth = meter.summary.memory_growth;
  return {{"pid", meter.pid},
          {"name", meter.run.name},
          {"rank", meter.run.rank},
          {"step", meter.step()},
          {"state", to_string(job.state_of(meter))},
          {"scope", scope != nullptr ? Json(scope->text()) : Json()},
          {"scope_seconds", scope != nullptr ? Json(std::max(until - scope->begin, 0.0)) : Json()},
          {"suspect", job.suspects_rank(meter)},
          {"quiet_seconds", now - meter.active_at},
          {"status", finished ? Json(to_string(meter.summary.status)) : Json()},
          {"rate", or_null(figures.rate)},
          {"unit", figures.rate ? Json(figures.unit) : Json()},
          {"reader_share", or_null(figures.reader_share)},
          {"loss", figures.loss && !is_finite(*figures.loss) ? Json(number_text(figures.loss))
                                                             : or_null(figures.loss)},
          {"memory_bytes", or_null(meter.summary.memory_bytes)},
          {"memory_growth", growth ? Json{{"bytes_per_step", growth->bytes_per_step},
                                          {"limit", or_null(growth->limit)},
                                          {"limit_step", or_null(growth->limit_step)}}
                                   : Json()},
          {"seconds_left", or_null(figures.seconds_left)},
          {"last_step", or_null(figures.last_step)},
          {"world_size", meter.run.world_size},
          {"job", or_null(meter.run.job)},
          {"host", meter.run.context.host},
          {"run", meter.run.run},
          {"log", meter.source.empty() ? Json() : Json(meter.source)}};
}

}  // namespace

Strings view_lines(const WatchSnapshot& snapshot, const Strings& notes, const ViewSize& size) {
  Strings lines;
  const auto add = [&](const std::string& line, const char* colour) {
    const std::string text = cut_to(line, size.columns);
    lines.push_back(size.colour && *colour != '\0' ? fmt::format("\x1b[{}m{}\x1b[0m", colour, text)
                                                   : text);
  };
  const auto add_sentence = [&](const std::string& sentence, const char* colour = "1;31") {
    if (sentence.empty()) return;
    for (const std::string& line : wrapped_lines(detail::printable(sentence), 2, size.columns))
      add(line, colour);
  };
  add_sentence(snapshot.program_alarm);
  std::vector<WatchRow> rows;
  for (const LiveJob& job : snapshot.jobs) {
    add_sentence(alarm_of(job, snapshot.now));
    add_sentence(memory_warning_of(job), "33");
    rows.emplace_back(job_label(job), job.meters, job, snapshot.now);
    for (LiveMeter* rank : ranks_that_differ(job))
      rows.emplace_back(
          fmt::format(
              "{} {}", job.suspects_rank(*rank) ? '>' : ' ',
              rank->run.world_size > 1 ? "rank " + std::to_string(rank->run.rank) : "a meter"),
          LiveMeters{rank}, job, snapshot.now);
  }
  for (const std::string& note : notes) add_sentence(note, "");
  if (!rows.empty()) {
    constexpr std::array colours{"2", "", "33", "31", "31"};  // By state.
    const Strings table = table_lines(rows, size.columns);
    add(table[0], "1");
    for (std::size_t at = 0; at < rows.size(); ++at)
      add(table[at + 1], colours[static_cast<std::size_t>(rows[at].state)]);
  }
  if (lines.size() <= size.lines) return lines;
  const std::size_t left_out = lines.size() - (size.lines - 1);
  lines.resize(size.lines - 1);
  add(fmt::format("and {}", counted(left_out, "more line")), "");
  return lines;
}

std::string status_line(const LiveJob& job, double now) {
  const WatchRow row(job_label(job), job.meters, job, now);
  Strings parts{row.state_text(), "step " + row.step};
  if (!row.left.empty()) parts.push_back(row.left + " left");
  if (!row.rate.empty()) parts.push_back(row.rate);
  if (!row.reader.empty()) parts.push_back("reader " + row.reader);
  if (!row.loss.empty()) parts.push_back("loss " + row.loss);
  if (!row.memory.empty()) parts.push_back("memory " + row.memory);
  if (!row.scope.empty()) parts.push_back((job.meters[0]->has_page() ? "in " : "") + row.scope);
  return row.name + ": " + joined(parts);
}

std::string look_json(const WatchSnapshot& snapshot, const Strings& notes, Json stacks) {
  Json json{{"meters", Json::array()},
            {"alarms", Json::array()},
            {"notes", notes},
            {"stacks", std::move(stacks)}};
  for (const LiveJob& job : snapshot.jobs) {
    for (LiveMeter* meter : job.meters)
      json["meters"].push_back(meter_json(*meter, job, snapshot.now));
    if (const std::string alarm = alarm_of(job, snapshot.now); !alarm.empty())
      json["alarms"].push_back(alarm);
    if (const std::string warning = memory_warning_of(job); !warning.empty())
      json["notes"].push_back(warning);
  }
  if (!snapshot.program_alarm.empty()) json["alarms"].push_back(snapshot.program_alarm);
  return json_line(json);
}

}  // namespace stepmeter::cli
