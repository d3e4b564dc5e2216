#include "relay/metered_lines.hpp"

#include <algorithm>
#include <utility>

#include "model/secrets.hpp"
#include "outcome.hpp"
#include "stepmeter/basics/escape.hpp"
#include "stepmeter/system/environment.hpp"
#include "text_log/fields.hpp"
#include "text_log/line.hpp"
#include "text_log/line_place.hpp"

namespace stepmeter::cli {

std::optional<double> loss_in(const std::string& line, const std::string& name) {
  const std::string padded = line + std::string(line_padding, '\n');
  const std::string_view text(padded.data(), line.size());
  const LossField loss = find_loss(text, lower(name));
  if (loss.not_finite) return loss.not_finite->value;
  if (loss.number == no_place) return std::nullopt;
  const TextNumber number = read_number(text.substr(loss.number));
  return number.kind == TextNumber::Kind::number ? std::optional(number.value) : std::nullopt;
}

void MeteredLines::take_line(const std::string& line, std::int64_t read_ns) {
  const std::optional<StepMatch> match = is_closed_ ? std::nullopt : pattern_.match(line);
  if (!match) return;
  if (!steps_.has_lines()) usage_.read(read_ns);
  const std::optional<StepsDone> done = steps_.take(*match, read_ns);
  if (!steps_.problem(false).empty()) return close();
  if (!done) return;
  if (!meter_) {
    // A line's steps are alike, so they need no more than one record. The first are warm-up.
    Options options;
    options.log_every = std::max(options.log_every, done->steps);
    const auto asked =
        parse_integer(detail::Environment::of_process().get("STEPMETER_MAX_STEPS").value_or(""));
    options.warmup_steps =
        std::max(options.warmup_steps, std::min(done->steps, asked.value_or(INT64_MAX) / 2));
    meter_.emplace(std::move(options), usage_, done->since_ns);
  }
  // A watcher must not show the rate of lines that have so far come in bursts.
  meter_->withhold_figures(done->steps > 0 ? steps_.problem(true) : "");
  meter_->take(*done, read_ns, options_.loss, loss_in(line, options_.loss));
  is_done_ = meter_->is_done();
  if (is_done_) close();
}

void MeteredLines::note_output(std::string_view bytes) {
  constexpr std::size_t kept = 1000;
  if (steps_.has_lines()) return;
  last_output_ += bytes.substr(bytes.size() - std::min(bytes.size(), kept));
  last_output_.erase(0, last_output_.size() - std::min(last_output_.size(), kept));
}

std::string MeteredLines::no_match_problem() const {
  std::string output = last_output_;
  std::replace(output.begin(), output.end(), '\r', '\n');
  Strings lines;
  for (const std::string_view line : split(output, '\n')) {
    if (!trim(line).empty())
      lines.push_back('\'' + detail::printable(mask_line(line.substr(0, 120)).text) + '\'');
  }
  if (lines.empty()) return "the program printed nothing";
  lines.erase(lines.begin(),
              lines.end() - std::min<std::ptrdiff_t>(lines.end() - lines.begin(), 3));
  return fmt::format("no line matches '{}'. The program's last lines are {}", options_.pattern,
                     joined(lines));
}

void MeteredLines::close() {
  if (std::exchange(is_closed_, true)) return;
  std::string problem = steps_.problem(true);
  if (problem.empty() && !steps_.has_lines()) problem = no_match_problem();
  if (!problem.empty()) say(problem.insert(0, no_figure_words));
  if (meter_) meter_->close(problem);
}

}  // namespace stepmeter::cli
