#include "log/saved_summary.hpp"

#include <algorithm>

#include "log/json_reader.hpp"
#include "log/records.hpp"
#include "text_log/line.hpp"
#include "text_log/text_log.hpp"

namespace stepmeter::cli {

namespace {

/// How many lines come before the place where it stops being JSON.
std::int64_t lines_before_error(const std::string& text) try {
  [[maybe_unused]] const nlohmann::json parsed = nlohmann::json::parse(text);
  return 0;
} catch (const nlohmann::json::parse_error& error) {
  const std::string_view before = std::string_view(text).substr(0, error.byte);
  return std::count(before.begin(), before.end(), '\n');
} catch (const nlohmann::json::exception&) {
  return 0;
}

/// `text` begins at that line of the file.
template <class Part>
Part read_part(const std::string& text, const std::string& file, std::int64_t line) {
  Part part;
  const JsonResult result = read_json(text, part);
  if (result.kind == JsonResult::Kind::done) return part;
  throw BadInput(fmt::format("{}:{}: {}. Save the output of 'stepmeter summary --json' again", file,
                             line + lines_before_error(text), result.cause));
}

enum class Opening { no, perhaps, yes };

/// Whether the text begins `{"runs":[`, with or without the version before it.
Opening opening_of(std::string_view text) {
  std::string start;
  for (const char each : text.substr(0, 200)) {
    if (!is_blank(each) && !is_digit(each)) start += each;
    if (start.size() == 3 && start != "{\"r" && start != "{\"v") return Opening::no;
  }
  for (const std::string_view opening : {R"({"runs":[)", R"({"version":,"runs":[)"}) {
    if (starts_with(start, opening)) return Opening::yes;
    if (!start.empty() && starts_with(opening, start) && text.size() < 200) return Opening::perhaps;
  }
  return Opening::no;
}

/// Works out what 0.1 did not save. `earlier` is the job that it saved before this one, or null.
void upgrade(Job& job, Job* earlier) {
  job.derive_figures(false);
  for (const auto& metric : last_metrics(job.summary)) {
    if (is_finite(metric.second)) {
      job.tail_metrics.insert(metric);
    } else {
      job.note_not_finite(metric.first);
    }
  }
  if (job.by_rank.empty()) {
    if (earlier != nullptr && job.run.name == earlier->run.name &&
        job.run.context.pid == earlier->run.context.pid &&
        job.run.context.host == earlier->run.context.host && job.ran_beside(*earlier))
      job.lacks_threads = earlier->lacks_threads = true;
    return;
  }
  job.cpu_ns.reset();  // It has that of one rank.
  double steps = 0;
  for (const RankFigures& rank : job.by_rank) steps += static_cast<double>(rank.steps);
  job.batch_size = ratio(static_cast<double>(job.summary.samples) *
                             static_cast<double>(job.run.options.ranks_per_replica),
                         steps);
  for (RunIdentity& lowest : job.members) lowest.checksum.reset();
}

}  // namespace

bool SavedSummaries::take_likely(std::string_view line) {
  if (place_ != Place::before_runs) {
    take_text(line);
  } else {
    if (!frame_.empty() && opening_of(frame_ + std::string(line.substr(0, 200))) == Opening::no)
      frame_.clear();
    if (frame_.empty()) {
      if (opening_of(line) == Opening::no) return false;
      frame_line_ = lines_.line();
    }
    if (opening_of(frame_.append(line)) != Opening::yes) return frame_ += '\n', false;
    place_ = Place::between_runs;
    writer_ = among_others_ ? Writer::unknown : Writer::stepmeter;
    const std::string rest = frame_.substr(frame_.find('[') + 1);
    frame_.resize(frame_.size() - rest.size());
    take_text(rest);
  }
  take_text("\n");
  return true;
}

void SavedSummaries::take_text(std::string_view text) {
  while (!text.empty() && place_ != Place::before_runs) text.remove_prefix(take_part(text));
}

std::size_t SavedSummaries::take_part(std::string_view text) {
  if (place_ == Place::between_runs) {
    const std::size_t size = std::min(text.find_first_not_of(", \t\n"), text.size());
    keep(frame_, text.substr(0, size));
    if (size == text.size()) return size;
    place_ = text[size] == '{' ? Place::in_run : Place::after_runs;
    depth_ = place_ == Place::in_run ? 0 : 1;
    run_line_ = lines_.line();
    return size;
  }
  const std::size_t size = follow_braces(text, depth_);
  keep(place_ == Place::in_run ? run_ : frame_, text.substr(0, size));
  if (depth_ <= 0) place_ == Place::in_run ? end_run() : end_summary();
  return size;
}

/// The first run tells whose file it is. Another tool's is followed to its end, and not kept.
void SavedSummaries::keep(std::string& kept, std::string_view text) {
  constexpr std::size_t most_of_unknown_writer = std::size_t{64} << 20U;
  if (writer_ == Writer::unknown) {
    if (contains(text, "\"ranks_per_replica\"") || contains(text, "\"tail_metrics\"")) {
      writer_ = Writer::stepmeter;
    } else if (kept.size() > most_of_unknown_writer) {
      writer_ = Writer::other_tool;
    }
  }
  if (writer_ != Writer::other_tool) kept += text;
}

void SavedSummaries::end_run() {
  place_ = Place::between_runs;
  if (writer_ == Writer::stepmeter) {
    add_job(read_part<SavedJob>(run_, lines_.name(), run_line_));
    frame_.append("{}").append(static_cast<std::size_t>(lines_.line() - run_line_), '\n');
  } else {
    writer_ = Writer::other_tool;
  }
  run_.clear();
}

void SavedSummaries::end_summary() {
  place_ = Place::before_runs;
  const std::string frame = std::exchange(frame_, {});
  if (writer_ != Writer::stepmeter) return;
  found_any_ = true;
  const std::int64_t version = read_part<SavedFrame>(frame, lines_.name(), frame_line_).version;
  if (version != detail::log_version) {
    throw BadInput(
        fmt::format("{}: its format version is {}. Use a newer stepmeter", lines_.name(), version));
  }
}

void SavedSummaries::add_job(Job job) {
  if (job.summary.time_ns.meter == SavedJob::not_told) {
    job.summary.time_ns.meter = 0;
    job.recovered = job.summary.status == Status::incomplete && !job.records;
  }
  if (!is_sound(job.summary)) throw BadInput(lines_.name() + ": a count or a time is negative");
  job.saved = true;
  job.source = lines_.name();
  job.start_seconds = seconds_of(job.run.started);
  job.nameless = job.run.name == unknown_name && job.run.started.empty();
  if (job.records) note_what_text_lacks(job);
  if (!job.by_rank.empty()) job.run.rank = job.by_rank[0].rank;
  std::sort(job.summary.not_finite.begin(), job.summary.not_finite.end());
  if (job.tail_basis == TailBasis::rank_0 && job.members.empty())
    upgrade(job, jobs_.empty() ? nullptr : &jobs_.back());
  jobs_.push_back(std::move(job));
}

Jobs SavedSummaries::finish() {
  if (place_ == Place::in_run) end_run();
  if (place_ != Place::before_runs) end_summary();
  return std::move(jobs_);
}

}  // namespace stepmeter::cli
