#include "export/tensorboard.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/fingerprint.hpp"
#include "model/resuming.hpp"

namespace stepmeter::cli {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view events_prefix = "events.out.tfevents.";

/// One folder's name, which no other text gives. TensorBoard may take `*?[]` for a pattern.
std::string folder_name(const std::string& text) {
  constexpr std::size_t longest = 50;  // Characters, of up to four bytes.
  std::string name = fmt::format("{:.{}}", detail::one_line(text), longest);
  std::replace_if(
      name.begin(), name.end(),
      [](char each) {
        return contains("/\\*?[]", {&each, 1});
      },
      '_');
  if (name.empty() || name[0] == '.') name.insert(0, 1, '_');
  return name == text ? name : name + '-' + fingerprint_of(text).substr(0, 8);
}

/// A text log has no id and no start, so its file stands in; from a pipe, its figures do.
std::string identity_of(const JobCurve& curve) {
  const Run& run = curve.run();
  std::error_code no_file;
  const Path file = std::filesystem::canonical(curve.text_source(), no_file);
  return fingerprint_of(no_file ? fmt::format("{} {} {}", run.run, run.rank, run.started)
                                : file.string());
}

/// Each at the step that it followed, so that resuming after that step keeps it. Older logs tell
/// only its interval.
void add_pause_events(EventFile& events, const CurvePoint& point) {
  std::multimap<std::int64_t, std::string> by_step;
  for (const auto& [name, pause] : point.pauses)
    by_step.emplace(pause.step.value_or(point.step), name);
  for (const auto& [step, name] : by_step)
    events.add_values(point.seconds, step, values_of_pause(point, name));
}

Path new_folder(const Path& parent, const JobCurve& curve) {
  std::string name = curve.run().started.empty() ? "unknown" : curve.run().started.substr(0, 19);
  std::replace(name.begin(), name.end(), ':', '.');
  name = folder_name(curve.text_source().empty() ? name
                                                 : Path(curve.text_source()).filename().string());
  Path folder = parent / name;
  std::error_code unknown;
  for (int count = 2; std::filesystem::exists(folder, unknown); ++count)
    folder = parent / fmt::format("{}-{}", name, count);
  return folder;
}

/// What the files of one training that began before `next` say of its end. There is one at least.
template <class File>
LastAttempt last_attempt(const std::multimap<std::int64_t, File>& by_start, const File& next,
                         const Run& run) {
  std::optional<LastAttempt> last;
  for (auto each = by_start.lower_bound(next.start_us); each != by_start.begin();) {
    const File& file = (--each)->second;
    const EventsSeen seen = scan_events(file.path, 0);
    const double overlap = seen.last_seconds - static_cast<double>(next.start_us) / 1e6;
    if (!last) last = {seen.last_step, seen.has_finished, 0, 0, has_real_clock(run) ? overlap : 0};
    last->training_first_step = file.first_step;
    if (seen.has_finished) last->finished_step = seen.last_step;
    if (seen.has_finished || file.first_step <= next.first_step) break;
  }
  return last.value();
}

/// How a run of a text log stands to what an event file holds.
enum class Match { other_run, nothing_new, goes_further };

Match match_of(JobCurve curve, const Path& path) {
  bool agrees = true;
  scan_events(path, 0, [&](std::int64_t step, float ips) {
    const std::optional<CurvePoint> point = agrees ? curve.next_in_run() : std::nullopt;
    if (point) agrees = point->step == step && static_cast<float>(point->ips.value_or(0)) == ips;
  });
  if (!agrees) return Match::other_run;
  return curve.next_in_run() ? Match::goes_further : Match::nothing_new;
}

}  // namespace

TrainingTags TensorBoardFolder::Training::tags_before(std::int64_t start_us) const {
  if (by_start.rbegin()->first < start_us) return tags;
  TrainingTags earlier;
  for (auto each = by_start.begin(); each->first < start_us; ++each)
    earlier.add_attempt(each->second.tags);
  return earlier;
}

TensorBoardFolder::File& TensorBoardFolder::Files::add(File file) {
  const Path folder = file.path.parent_path();
  const auto [place, is_new] = by_folder.try_emplace(folder);
  if (is_new) place->second = trainings.insert(trainings.end(), Training{folder, {}, {}});
  trainings.splice(trainings.end(), trainings, place->second);
  Training& training = *place->second;
  const std::int64_t start_us = file.start_us;
  const auto added = training.by_start.emplace(start_us, std::move(file));
  const bool is_last = std::next(added) == training.by_start.end();
  if (!is_last) training.tags = {};
  for (auto each = is_last ? added : training.by_start.begin(); each != training.by_start.end();
       ++each)
    training.tags.add_attempt(each->second.tags);
  return added->second;
}

// A file's name is the prefix, then its start, first step and run.
TensorBoardFolder::Files& TensorBoardFolder::files_in(const Path& folder) {
  const auto [found, is_new] = by_folder_.try_emplace(folder.string());
  Files& files = found->second;
  if (!is_new) return files;
  std::multimap<std::int64_t, std::pair<std::string, File>> by_start;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (entry.depth() != 1 || !starts_with(name, events_prefix)) continue;
    const auto parts = split(std::string_view(name).substr(events_prefix.size()), '.');
    if (parts.size() < 3 || !parse_integer(parts[0]) || !parse_integer(parts[1])) continue;
    const std::int64_t start_us = parse_integer(parts[0]).value_or(0);
    File& file =
        by_start.emplace(start_us, std::pair(std::string(parts.back()), File()))->second.second;
    file.path = entry->path();
    file.start_us = start_us;
    file.first_step = parse_integer(parts[1]).value_or(0);
    file.tags = read_tags(file.path);
  }
  for (auto& entry : by_start)
    files.by_run[entry.second.first] = &files.add(std::move(entry.second.second));
  return files;
}

std::optional<Path> TensorBoardFolder::resumed_folder(const Files& files, const File& next,
                                                      const Run& run) {
  std::multimap<std::int64_t, std::pair<const Training*, TrainingTags>> by_last_start;
  for (auto each = files.trainings.rbegin();
       each != files.trainings.rend() && by_last_start.size() < most_trainings_searched; ++each) {
    const auto later = each->by_start.lower_bound(next.start_us);
    if (later != each->by_start.begin())
      by_last_start.emplace(std::prev(later)->first,
                            std::pair(&*each, each->tags_before(next.start_us)));
  }
  std::vector<const Training*> trainings;
  std::vector<const TrainingTags*> tags;
  for (const auto& entry : by_last_start) {
    trainings.push_back(entry.second.first);
    tags.push_back(&entry.second.second);
  }
  const auto found = find_continued(
      run, tags, [&](std::size_t at) { return last_attempt(trainings[at]->by_start, next, run); });
  if (!found || !found->is_sure) return std::nullopt;
  return trainings[found->training]->folder;
}

/// TensorBoard's fast loader drops a redone value only when a new one of its name comes, so the
/// files that this process has written are cut. Others may be all that is left of a run.
RunningTotals TensorBoardFolder::take_over(Training& training, const File& next) {
  for (auto each = training.by_start.lower_bound(next.start_us);
       each != training.by_start.begin();) {
    File& file = (--each)->second;
    const EventsSeen seen = scan_events(file.path, next.first_step);
    std::error_code left_whole;
    if (file.events && seen.last_step >= next.first_step)
      std::filesystem::resize_file(file.path, seen.bytes_before, left_whole);
    file.resumed_at = static_cast<double>(next.start_us) / 1e6;
    if (seen.totals_before) return *seen.totals_before;
    if (file.totals_before && file.first_step <= next.first_step) return *file.totals_before;
  }
  return {};
}

/// With `moves_out`, the job gets a new folder.
TensorBoardFolder::File& TensorBoardFolder::file_of(const JobCurve& curve,
                                                    const std::string& identity, bool moves_out) {
  const Run& run = curve.run();
  const Path parent = path_ / folder_name(run.name);
  Files& files = files_in(parent);
  File*& file = files.by_run[identity];
  if (file != nullptr && file->events && !moves_out) return *file;
  if (file == nullptr || moves_out) {
    File made;
    made.start_us = std::llround(std::clamp(curve.start_seconds(), 0.0, 9e9) * 1e6);
    made.first_step = curve.text_source().empty() ? run.options.first_step : 0;
    made.tags = run.tags;
    auto folder =
        made.first_step > 1 && !moves_out ? resumed_folder(files, made, run) : std::nullopt;
    if (!folder) folder = new_folder(parent, curve);
    made.path = *folder / fmt::format("{}{:016}.{}.{}", events_prefix, made.start_us,
                                      made.first_step, identity);
    file = &files.add(std::move(made));
  }
  if (file->first_step > 1) file->totals_before = take_over(files.training_of(*file), *file);
  file->values = CurveValues(run.options, file->totals_before.value_or(RunningTotals()));
  file->events.emplace(file->path, curve.start_seconds(), file->first_step, run.tags);
  return *file;
}

void TensorBoardFolder::update(JobCurve& curve) {
  if (curve.text_source().empty()) return write(curve, identity_of(curve));
  write_text_run(curve);
  for (bool is_second = true; curve.begin_next_run(); is_second = false) {
    if (is_second) {
      say(curve.text_source() +
          ": the global step goes back, so the lines from there on get a curve of their own");
    }
    write_text_run(curve);
  }
}

/// One file can hold one run after another, so the figures must show which event file is this
/// run's.
void TensorBoardFolder::write_text_run(JobCurve& curve) {
  Files& files = files_in(path_ / folder_name(curve.run().name));
  for (std::string identity = identity_of(curve);; identity = fingerprint_of(identity)) {
    const auto found = files.by_run.find(identity);
    if (found != files.by_run.end() && found->second->is_taken) continue;
    const Match match =
        found == files.by_run.end() ? Match::goes_further : match_of(curve, found->second->path);
    if (match == Match::other_run) continue;
    if (match == Match::goes_further) write(curve, identity);
    while (curve.next_in_run()) {
    }
    if (files.by_run.count(identity) != 0) files.by_run[identity]->is_taken = true;
    return;
  }
}

void TensorBoardFolder::write(JobCurve& curve, const std::string& identity) {
  constexpr std::size_t block_bytes = 1 << 20;
  constexpr std::size_t most_kept_bytes = 16 << 20;
  std::optional<CurvePoint> point = curve.next_in_run();
  // A job with no point gets no file, and so replaces nothing.
  if (!point && files_in(path_ / folder_name(curve.run().name)).by_run.count(identity) == 0) return;
  File* file = &file_of(curve, identity, false);
  for (; point; point = curve.next_in_run()) {
    if (file->resumed_at) {
      // Either it is a last record that came late, or another training has taken the folder.
      if (point->seconds < *file->resumed_at + clock_slack_seconds) continue;
      file = &file_of(curve, identity, true);
    }
    EventFile& events = *file->events;
    const NamedValues values = file->values.of(*point);
    const std::size_t before = events.unwritten_bytes();
    if (before > most_kept_bytes) continue;
    add_pause_events(events, *point);
    if (point->steps == 0) continue;
    events.add_values(point->seconds, point->step, values);
    if (before / block_bytes != events.unwritten_bytes() / block_bytes) events.flush();
  }
  if (file->resumed_at) return;
  file->events->set_finished(curve.has_finished());
  file->events->flush();
}

}  // namespace stepmeter::cli
