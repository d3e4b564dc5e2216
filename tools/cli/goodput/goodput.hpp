// Books the time of a training that was stopped and resumed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "goodput/trainings.hpp"

namespace stepmeter::cli {

/// Nanoseconds.
struct TrainingTime {
  std::int64_t kept = 0;  ///< Completed steps that no later attempt ran again.
  std::int64_t redone = 0;
  std::int64_t startup = 0;  ///< What warm-up took beyond the same number of later steps.
  std::int64_t paused = 0;
  std::int64_t down = 0;  ///< From an attempt's last record to the start of the next.
  std::int64_t other = 0;
};

struct Attempt {
  const Job* job = nullptr;
  std::int64_t begin_ns = 0;  ///< Since the training began.
  std::int64_t wall_ns = 0;   ///< Up to its last record.
  TrainingTime time;          ///< All but `down` add up to `wall_ns`.
  std::int64_t first_step = 0;
  std::int64_t last_step = 0;  ///< That it logged; just below `first_step` if it logged none.
  std::int64_t redone_steps = 0;
  double kept_samples = 0;
  ByName<PauseTotal> pauses;
};

struct Training {
  std::string name;
  std::vector<Attempt> attempts;
  std::int64_t wall_ns = 0;
  TrainingTime time;  ///< It adds up to `wall_ns`.
  ByName<PauseTotal> pauses;
  std::int64_t kept_steps = 0;
  std::int64_t redone_steps = 0;
  double kept_samples = 0;
  Strings notes;
  bool lacks_logs = false;  ///< So the figures are too low. A note says which.

  [[nodiscard]] std::optional<double> goodput() const { return ratio(time.kept, wall_ns); }
  [[nodiscard]] std::optional<double> ips() const { return per_second(kept_samples, wall_ns); }
};

struct Trainings {
  std::vector<Training> booked;
  std::vector<Attempts> refused;
};

/// `jobs` have one name, and the oldest is first. They were read with their intervals.
Trainings book_trainings(const std::string& name, const JobList& jobs);

}  // namespace stepmeter::cli
