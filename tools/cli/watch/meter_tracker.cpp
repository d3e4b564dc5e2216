#include "watch/meter_tracker.hpp"

#include <algorithm>

#include "log/json_reader.hpp"
#include "process/process_tree.hpp"

namespace stepmeter::cli {
namespace {

void describe_meter(LiveMeter& meter, Run run) {
  meter.describe(std::move(run));
  if (meter.pid == 0) meter.pid = meter.run.context.pid;
}

/// Only a long step or pause, or the end of warm-up, matters of an interval long past.
bool is_routine(std::string_view interval) {
  return contains(interval, R"("stage":"measured")") && contains(interval, R"("paused_ns":0,)") &&
         !contains(interval, R"("slow_steps":[{)");
}

}  // namespace

void MeterTracker::read_all(LiveCurves* curves) {
  reads_all_ = true;
  curves_ = curves;
}

void MeterTracker::add_private_log(const std::string& path) { follower_.add(private_log_ = path); }

MeterTracker::Known& MeterTracker::known(const std::string& run, std::int64_t rank) {
  const auto [found, is_new] = known_.try_emplace({run, rank});
  if (is_new) found->second.meter.identify(run, rank);
  return found->second;
}

MeterTracker::Known& MeterTracker::logged_by(const Envelope& envelope) {
  Known& each = known(envelope.run, envelope.rank);
  const std::string& path = follower_.origin().path;
  if (path != private_log_) each.meter.source = path;
  if (path == private_log_) each.meter.is_in_private_log = true;
  if (curves_ != nullptr) curves_->set_source(path);
  // The start of its log may have been lost, as on a full disk.
  if (curves_ != nullptr && each.page && !each.is_in_log)
    curves_->on_run(envelope, each.page->run());
  each.is_in_log = true;
  each.meter.lacks_log = false;
  return each;
}

void MeterTracker::take_page(PageReader page, std::uint64_t inode, std::int64_t holder) {
  Known& each = known(page.run().run, page.run().rank);
  if (!each.page) {
    describe_meter(each.meter, page.run());
    each.meter.was_seen_alive = true;
    if (each.meter.source.empty()) each.meter.source = page.log_path();
    each.page = std::move(page);
    each.page_inode = inode;
  }
  // If only a forked child holds the page, its own process has died or has closed it.
  const Run& run = each.meter.run;
  const bool is_own = own_pid_of(holder) == run.context.pid;
  if (!is_own && !ran_here(run)) return;
  each.meter.pid = is_own ? holder : run.context.pid;
  each.process.emplace(each.meter.pid);
  page_inodes_.insert(inode);
}

Strings MeterTracker::find_pages(const std::vector<std::int64_t>& pids) {
  Strings problems;
  std::set<std::uint64_t> refused;
  for (const std::int64_t pid : pids) {
    for (const PageFile& file : pages_held_by(pid)) {
      if (page_inodes_.count(file.inode) != 0 || refused.count(file.inode) != 0) continue;
      PageReader page(file);
      std::error_code closed;
      if (page.problem().empty()) {
        known(page.run().run, page.run().rank).meter.was_found_by_search = true;
        take_page(std::move(page), file.inode, pid);
      } else if (std::filesystem::exists(file.path, closed)) {
        refused.insert(file.inode);
        problems.push_back(fmt::format("process {} has a meter {}", pid, page.problem()));
      }
    }
  }
  return problems;
}

// A log that has been copied is newer than its records, and another host's clock may be ahead.
void MeterTracker::note_record(Known& each, std::int64_t elapsed_ns,
                               const RecordOrigin& origin) const {
  LiveMeter& meter = each.meter;
  double written = origin.changed_seconds;
  if (meter.start_seconds > 0)
    written = std::min(written, meter.start_seconds + to_seconds(elapsed_ns));
  meter.active_at = now_ - (origin.is_first_look ? std::max(now_since_1970_ - written, 0.0) : 0);
}

void MeterTracker::on_run(const Envelope& envelope, Run run) {
  Known& each = logged_by(envelope);
  LiveMeter& meter = each.meter;
  if (curves_ != nullptr) curves_->on_run(envelope, run);
  if (!meter.nameless) return;
  describe_meter(meter, std::move(run));
  if (!meter.completed_step) {
    each.logged = detail::ProgressKeeper(meter.run.options);
    note_record(each, 0, follower_.origin());
  }
  if (!ran_here(meter.run)) return;
  each.process.emplace(meter.pid);
  constexpr double slack_seconds = 60;
  if (each.process->state() != MeterState::dead &&
      each.process->start_seconds() > meter.start_seconds + slack_seconds) {
    each.process.reset();  // Another process has its number now.
    meter.state = MeterState::dead;
    return;
  }
  for (const PageFile& file : pages_held_by(meter.pid)) {
    PageReader page(file);
    if (page.problem().empty() && page.run().run == envelope.run)
      take_page(std::move(page), file.inode, meter.pid);
  }
}

bool MeterTracker::wants_interval(const Envelope& envelope, std::string_view text) {
  constexpr std::int64_t recent_bytes = 64 << 10;
  Known& each = logged_by(envelope);
  each.passed_over.clear();
  if (reads_all_ || each.page) return reads_all_;
  if (follower_.origin().bytes_after < recent_bytes || !is_routine(text)) return true;
  each.passed_over = text;
  each.passed_over_in = follower_.origin();
  return false;
}

void MeterTracker::on_interval(const Envelope& envelope, const Interval& interval) {
  Known& each = logged_by(envelope);
  LiveMeter& meter = each.meter;
  if (curves_ != nullptr) curves_->on_interval(envelope, interval);
  if (!each.page) take_interval(each, interval, follower_.origin());
  if (!reads_all_ || interval.step <= each.counted_step) return;
  if (each.counted_step >= 0 && follower_.origin().path == private_log_ &&
      interval.step - interval.steps - each.counted_step >= meter.run.options.log_every)
    meter.lost_records = true;
  if (std::exchange(each.counted_step, interval.step) < 0) meter.totals = {};
  if (interval.stage == Stage::measured) meter.totals.add(detail::point_of(interval));
  for (const auto& [name, value] : interval.metrics) meter.summary.metrics[name] = value;
  add_pauses(meter.summary.pauses, interval.pauses);
}

void MeterTracker::on_progress(const Envelope& envelope, const Interval& so_far) {
  Known& each = logged_by(envelope);
  if (curves_ != nullptr) curves_->on_progress(envelope, so_far);
  take_passed_over(each);
  if (each.page || (each.meter.completed_step && so_far.step <= each.meter.progress.step)) return;
  take_interval(each, so_far, follower_.origin(), true);
}

void MeterTracker::on_pause(const Envelope& envelope, const PauseStart& pause) {
  Known& each = logged_by(envelope);
  LiveMeter& meter = each.meter;
  take_passed_over(each);
  if (each.page || meter.has_ended() || (meter.completed_step && pause.step <= meter.progress.step))
    return;
  meter.pause = {pause.name, meter.longest.pauses.count(pause.name) == 0};
  note_record(each, pause.elapsed_ns, follower_.origin());
}

void MeterTracker::take_passed_over(Known& each) const {
  Interval interval;
  if (!each.passed_over.empty() &&
      read_json(std::exchange(each.passed_over, {}), interval).kind == JsonResult::Kind::done &&
      is_sound(interval))
    take_interval(each, interval, each.passed_over_in);
}

void MeterTracker::take_interval(Known& each, const Interval& interval, const RecordOrigin& origin,
                                 bool is_progress) const {
  LiveMeter& meter = each.meter;
  if (meter.completed_step && interval.step <= each.logged.progress().step) return;
  each.logged_lengths.learn(meter, interval, is_progress);
  detail::ProgressKeeper logged = each.logged;
  logged.add(interval);
  meter.progress = logged.progress();
  meter.summary.memory_bytes = interval.memory_bytes;
  meter.summary.memory_growth = interval.memory_growth;
  if (!is_progress) each.logged = logged;  // The next record holds its steps again.
  meter.took_step = meter.completed_step = true;
  meter.pause.reset();
  note_record(each, interval.elapsed_ns, origin);
}

void MeterTracker::on_summary(const Envelope& envelope, Summary summary) {
  Known& each = logged_by(envelope);
  if (each.meter.state != MeterState::finished)
    note_record(each, summary.wall_ns, follower_.origin());
  each.meter.state = MeterState::finished;
  each.meter.summary.status = summary.status;
  each.meter.summary.status_given = summary.status_given;
  if (reads_all_ && !summary.pauses.empty()) each.meter.summary.pauses = summary.pauses;
  if (curves_ != nullptr) curves_->on_summary(envelope, std::move(summary));
}

void MeterTracker::on_brief(const Envelope& envelope, Summary brief) {
  on_summary(envelope, std::move(brief));
}

void MeterTracker::on_exit(const Envelope& envelope, std::int64_t code) {
  LiveMeter& meter = logged_by(envelope).meter;
  meter.take_exit_code(code);
  if (meter.has_ended()) return;
  meter.state = MeterState::dead;
  meter.died_at = now_;
}

void MeterTracker::take_exit_code(std::int64_t code, double started_seconds) {
  LiveMeter* last = nullptr;
  for (auto& entry : known_) {
    LiveMeter& meter = entry.second.meter;
    if (meter.start_seconds >= started_seconds &&
        (last == nullptr || meter.active_at > last->active_at))
      last = &meter;
  }
  if (last != nullptr && last->state == MeterState::finished) last->take_exit_code(code);
}

LiveMeters MeterTracker::look(double now, bool list_folders) {
  now_ = now;
  now_since_1970_ = seconds_since_1970();
  follower_.read(*this, list_folders);
  // A process that is gone may have finished just before, so it is asked first and its output
  // after.
  bool any_died = false;
  for (auto& entry : known_) {
    Known& each = entry.second;
    LiveMeter& meter = each.meter;
    seek_log(each);
    if (meter.has_ended() || !each.process) continue;
    const MeterState state = each.process->state();
    if (meter.state == MeterState::stopped && state == MeterState::running) meter.woke_at = now;
    if (state == MeterState::dead) meter.died_at = now;
    any_died = any_died || state == MeterState::dead;
    meter.was_seen_alive = meter.was_seen_alive || state != MeterState::dead;
    meter.state = state;
  }
  if (any_died) follower_.read(*this, false);
  LiveMeters meters;
  for (auto& entry : known_) {
    refresh(entry.second);
    meters.push_back(&entry.second.meter);
  }
  std::stable_sort(meters.begin(), meters.end(), [](const LiveMeter* left, const LiveMeter* right) {
    return left->start_seconds < right->start_seconds;
  });
  return meters;
}

/// For a meter whose page had an interval before the logs were last read, and which is in none.
void MeterTracker::seek_log(Known& each) {
  if (curves_ == nullptr || !each.page || each.is_in_log || each.meter.progress.count == 0) return;
  const std::string path = each.page->log_path();
  std::error_code unknown;
  each.meter.lacks_log = !std::filesystem::is_regular_file(path, unknown);
  if (!each.meter.lacks_log) follower_.add(path);
}

/// Only the page's last point still grows.
void MeterTracker::count_page(Known& each) {
  const detail::Progress& progress = each.meter.progress;
  if (each.counted_step >= 0 || progress.is_warm == 0 || progress.count == 0) return;
  const std::size_t capacity = progress.points.size();
  each.closed_count = std::max(each.closed_count,
                               progress.count - std::min<std::uint64_t>(progress.count, capacity));
  for (; each.closed_count + 1 < progress.count; ++each.closed_count)
    each.closed_points.add(progress.points[each.closed_count % capacity]);
  each.meter.totals = each.closed_points;
  each.meter.totals.add(progress.points[(progress.count - 1) % capacity]);
}

// A step that the job was stopped in says nothing of how long its steps are. It then hides the
// others in the page, so the silences that the watcher sees end count too.
void MeterTracker::read_page(Known& each) const {
  LiveMeter& meter = each.meter;
  const double active_before = meter.active_at;
  const std::optional<CurrentPause> pause_before = meter.pause;
  const bool was_warm = meter.longest.step.has_value();
  const std::int64_t step_before = meter.progress.count > 0 ? meter.progress.step : -1;
  if (each.is_in_log && reads_all_ && each.counted_step < each.written_step)
    meter.lost_records = true;
  each.page->read(meter);
  if (meter.progress.step > step_before || meter.state == MeterState::finished)
    each.written_step = step_before;
  count_page(each);
  const auto take = [&](double& longest, double in_page, double in_page_before) {
    if (in_page > in_page_before && meter.woke_at < now_ - in_page)
      longest = std::max(longest, in_page);
  };
  LongestScopes before = std::exchange(each.longest_in_page, each.page->longest());
  const LongestScopes& in_page = each.longest_in_page;
  LongestScopes& longest = meter.longest;
  take(longest.any, in_page.any, before.any);
  if (in_page.step && !longest.step) longest.step = 0;
  if (in_page.step) take(*longest.step, *in_page.step, before.step.value_or(0));
  for (const auto& [name, seconds] : in_page.pauses)
    take(longest.pauses[name], seconds, before.pauses[name]);
  if (meter.active_at > active_before) {
    longest.any = std::max(longest.any, each.quiet_seconds);
    double& of_its_kind = pause_before ? longest.pauses[pause_before->name]
                          : was_warm   ? *longest.step
                                       : longest.any;
    of_its_kind = std::max(of_its_kind, each.quiet_seconds);
  }
  each.quiet_seconds = meter.state == MeterState::stopped ? 0 : meter.quiet_seconds(now_);
}

void MeterTracker::refresh(Known& each) const {
  LiveMeter& meter = each.meter;
  take_passed_over(each);
  if (each.page) read_page(each);
  if (meter.exit_code) {  // The page and the summary have the status from before the exit.
    meter.take_exit_code(*meter.exit_code);
    if (curves_ != nullptr) curves_->on_exit({{}, meter.run.run, meter.run.rank}, *meter.exit_code);
  }
  meter.active_at = std::clamp(meter.active_at, now_ - 1e9, now_);
  const double lasted = now_since_1970_ - (now_ - meter.active_at) - meter.start_seconds;
  meter.summary.wall_ns = static_cast<std::int64_t>(std::clamp(lasted, 0.0, 9e9) * 1e9);
}

bool MeterTracker::look_at_activity(double span_seconds) {
  bool knows_all = true;
  for (auto& entry : known_) {
    Known& each = entry.second;
    LiveMeter& meter = each.meter;
    const bool is_new = !meter.completed_step || (meter.pause && meter.pause->is_first);
    if (!is_new || !each.process || meter.has_ended() || meter.quiet_seconds(now_) < span_seconds) {
      each.activity.reset();
      continue;
    }
    if (!each.activity) each.activity.emplace();
    each.activity->look_if_due(now_, span_seconds, [&] {
      const std::vector<pid_t> children = descendants_of(static_cast<pid_t>(meter.pid));
      std::vector<std::int64_t> processes(children.begin(), children.end());
      return processes.push_back(meter.pid), processes;
    });
    meter.worked_at = each.activity->worked_at();
    knows_all = knows_all && each.activity->is_known();
  }
  return knows_all;
}

void MeterTracker::excuse(double seconds, double now) {
  for (auto& entry : known_) {
    LiveMeter& meter = entry.second.meter;
    meter.woke_at = std::min(now, now - meter.quiet_seconds(now) + seconds);
  }
}

void MeterTracker::forget(const LiveMeter& meter) {
  const auto found = known_.find({meter.run.run, meter.run.rank});
  page_inodes_.erase(found->second.page_inode);
  known_.erase(found);
}

std::vector<Scope> MeterTracker::latest_scopes(const LiveMeter& meter) const {
  const std::optional<PageReader>& page = known_.at({meter.run.run, meter.run.rank}).page;
  return page ? page->latest_scopes() : std::vector<Scope>();
}

}  // namespace stepmeter::cli
