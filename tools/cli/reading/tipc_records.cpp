#include "reading/tipc_records.hpp"

#include <algorithm>
#include <utility>

#include "outcome.hpp"
#include "reading/records.hpp"
#include "reading/text_line.hpp"
#include "stepmeter/output/text_sink.hpp"

namespace stepmeter::cli {
namespace {

/// As Python's `line.strip().split(separator)`.
std::vector<std::string_view> tokens_of(std::string_view line, std::string_view separator) {
  std::vector<std::string_view> tokens;
  line = trim(line);
  while (!separator.empty()) {
    const std::size_t end = line.find(separator);
    tokens.push_back(line.substr(0, end));
    if (end == std::string_view::npos) return tokens;
    line.remove_prefix(end + separator.size());
  }
  for (; !line.empty(); line = skip_blanks(line.substr(tokens.back().size()))) {
    tokens.push_back(first_token(line));
  }
  return tokens;
}

/// A negative index counts from the end.
std::size_t slice_index(std::int64_t index, std::size_t size) {
  const auto length = static_cast<std::int64_t>(size);
  return static_cast<std::size_t>(
      std::clamp<std::int64_t>(index < 0 ? length + index : index, 0, length));
}

class TipcLines {
 public:
  TipcLines(const LineReader& lines, const TipcSyntax& syntax) : lines_(lines), syntax_(syntax) {}

  void take(std::string_view line) {
    std::optional<std::string_view> token = record_in(line);
    if (!token) return;
    const std::size_t begin = slice_index(syntax_.slice_begin, token->size());
    token = token->substr(0, std::max(begin, slice_index(syntax_.slice_end, token->size())))
                .substr(begin);
    const TextNumber number = read_number(*token);
    if (number.kind == TextNumber::Kind::ambiguous && problem_.empty()) {
      problem_ = ambiguity(lines_.place(), *token);
    }
    if (number.kind != TextNumber::Kind::number) return;
    records.values.push_back(number.value);
    if (kind_of(line) == LineKind::evaluation) ++records.evaluation_lines;
  }

  /// Only the last loss counts, so a block is searched from its end.
  void take_loss(std::string_view block) {
    if (syntax_.loss_key.empty() || find_in_line(block, syntax_.loss_key) == std::string_view::npos)
      return;
    while (!block.empty()) {
      block.remove_suffix(1);
      const std::size_t begin = block.rfind('\n') + 1;
      const std::string_view loss =
          first_token(after_token(block.substr(begin), syntax_.loss_key).value_or(""));
      if (!loss.empty()) {
        records.loss = loss;
        return;
      }
      block = block.substr(0, begin);
    }
  }

  TipcRecords finish() && {
    if (!problem_.empty()) throw BadInput(problem_);
    return std::move(records);
  }

  TipcRecords records;

 private:
  [[nodiscard]] bool slices() const {
    return syntax_.slice_begin != 0 || syntax_.slice_end != INT64_MAX;
  }

  /// The record's token, perhaps with the rest of the line.
  [[nodiscard]] std::optional<std::string_view> record_in(std::string_view line) const {
    if (syntax_.separator.empty() && syntax_.position == 0) {
      const auto rest = after_token(line, syntax_.keyword);
      return rest && slices() ? first_token(*rest) : rest;
    }
    if (find_in_line(line, syntax_.keyword) == std::string_view::npos) return std::nullopt;
    const std::vector<std::string_view> tokens = tokens_of(line, syntax_.separator);
    const auto count = static_cast<std::int64_t>(tokens.size());
    std::int64_t index = syntax_.position < 0 ? count + syntax_.position : syntax_.position;
    if (syntax_.position == 0) {
      index = std::find(tokens.begin(), tokens.end(), syntax_.keyword) - tokens.begin() + 1;
    }
    if (index < 0 || index >= count) return std::nullopt;
    return tokens[static_cast<std::size_t>(index)];
  }

  const LineReader& lines_;
  const TipcSyntax& syntax_;
  std::string problem_;
};

class TipcIntervals final : public RecordHandler {
 public:
  explicit TipcIntervals(TipcLines& lines) : lines_(lines) {}

  bool wants_interval(const detail::Envelope& envelope) override { return envelope.rank == 0; }

  void on_run(const detail::Envelope& envelope, Run /*run*/) override {
    runs += envelope.rank == 0 ? 1 : 0;
  }

  void on_interval(const detail::Envelope& /*envelope*/, const Interval& interval) override {
    std::string line = detail::tipc_line(interval, "samples");
    const std::size_t size = line.size();
    line.append(LineReader::padding, ' ');
    lines_.take({line.data(), size - 1});
    lines_.take_loss({line.data(), size});
  }

  void on_summary(const detail::Envelope& envelope, Summary summary) override {
    summaries += envelope.rank == 0 ? 1 : 0;
    if (summary.status != Status::ok) lines_.records.failed = true;
  }

  int runs = 0;
  int summaries = 0;

 private:
  TipcLines& lines_;
};

}  // namespace

TipcRecords read_tipc_records(const std::string& path, const TipcSyntax& syntax) {
  LineReader lines(path);
  TipcLines from_text(lines, syntax);
  TipcLines from_json(lines, syntax);
  TipcIntervals intervals(from_json);
  RecordScanner records(lines, intervals);
  for (auto block = lines.next_block(); !block.empty(); block = lines.next_block()) {
    const bool search = records.found_any() || RecordScanner::may_hold_records(block);
    lines.each_line(block, [&](std::string_view line) {
      if (search) records.take(line);
      if (!records.found_any()) from_text.take(line);
    });
    if (!records.found_any()) from_text.take_loss(block);
  }
  records.report_damage();
  if (records.found_any() && intervals.runs == 0)
    say(lines.name() + " has no run record of rank 0");
  if (intervals.runs > 1) {
    say(fmt::format("warning: {} holds {} runs, whose records are taken together", lines.name(),
                    intervals.runs));
  }
  if (intervals.summaries < intervals.runs) {
    say(fmt::format("warning: a run in {} has no summary; it was killed or is still going",
                    lines.name()));
  }
  return std::move(records.found_any() ? from_json : from_text).finish();
}

}  // namespace stepmeter::cli
