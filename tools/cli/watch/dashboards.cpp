#include "watch/dashboards.hpp"

#include <algorithm>
#include <filesystem>

#include "model/temporary_file.hpp"

namespace stepmeter::cli {

Dashboards::Dashboards(const std::string& tensorboard, const std::string& prometheus,
                       const Strings& logs, Strings names)
    : names_(std::move(names)), prometheus_text_(std::filesystem::path(prometheus).stem()) {
  if (tensorboard == "-" || prometheus == "-")
    throw BadInput(
        "--tensorboard takes a folder, and --prometheus a file. Neither writes to stdout");
  if (!tensorboard.empty()) tensorboard_.emplace(tensorboard);
  if (!prometheus.empty()) prometheus_.emplace(prometheus, logs);
  if (!prometheus.empty() && std::filesystem::path(prometheus).extension() != ".prom")
    say(fmt::format("node_exporter will not read '{}', as its name does not end in .prom",
                    prometheus));
}

void Dashboards::say_once(const std::string& note) {
  if (told_.insert(note).second) say(note);
}

void Dashboards::attempt(const std::function<void()>& write) try {
  write();
} catch (const std::exception& error) {
  has_failed_ = true;
  say_once(error.what());
}

void Dashboards::update_tensorboard(const WatchSnapshot& snapshot, bool is_last) {
  std::set<std::pair<std::string_view, std::int64_t>> running;
  for (const LiveJob& job : snapshot.jobs) {
    for (const LiveMeter* meter : job.meters) {
      if (!meter->has_ended()) running.emplace(meter->run.run, meter->run.rank);
      if (meter->lacks_log)
        say_once(fmt::format(
            "'{}' has no curves, as no JSON log of it can be read. Set STEPMETER_LOG to a file",
            meter->run.name));
    }
  }
  const auto is_running = [&](const Run& run) { return running.count({run.run, run.rank}) != 0; };
  for (JobCurve& curve : curves_.update(snapshot.now, is_running, is_last)) {
    if (names_.empty() || lists(names_, curve.run().name)) {
      attempt([&] { tensorboard_->update(curve); });
      continue;
    }
    while (curve.next()) {  // Its intervals are freed once they have been taken.
    }
  }
}

void Dashboards::update(const WatchSnapshot& snapshot, bool is_last) {
  constexpr double prometheus_every_seconds = 0.5;
  has_failed_ = false;
  for (const LiveJob& job : snapshot.jobs) {
    for (const LiveMeter* meter : job.meters) {
      if (meter->lost_records)
        say_once(fmt::format(
            "some records of '{}' could not be written, and its figures lack them. Make room in "
            "TMPDIR ({}), or beside its log; they go on once there is",
            meter->run.name, temporary_folder()));
    }
  }
  if (tensorboard_) attempt([&] { update_tensorboard(snapshot, is_last); });
  if (!prometheus_ || (snapshot.now < prometheus_due_at_ && !is_last)) return;
  prometheus_due_at_ = snapshot.now + prometheus_every_seconds;
  attempt([&] { prometheus_->replace(prometheus_text_.of(snapshot, seconds_since_1970())); });
}

}  // namespace stepmeter::cli
