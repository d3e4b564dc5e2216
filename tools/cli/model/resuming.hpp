// Decides which training a job that resumes goes on with, for goodput and the dashboards alike.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/job.hpp"

namespace stepmeter::cli {

/// A run is held against so many of the latest, so that the time stays linear in their number.
constexpr std::size_t most_trainings_searched = 256;

/// By this much an attempt may seem to have gone on after the next one began.
constexpr double clock_slack_seconds = 60;

/// The tags of a training's attempts. Some name the training, such as a learning rate, and others
/// change between attempts, such as a job id.
class TrainingTags {
 public:
  /// Oldest first.
  void add_attempt(const Tags& tags);
  void add_attempts(const TrainingTags& later);

  /// The greater, the more likely a job with these tags is the next attempt.
  [[nodiscard]] std::pair<bool, std::size_t> fit(const Tags& tags) const;
  /// Whether they differ only in tags that have been seen to change.
  [[nodiscard]] bool agree_with(const Tags& tags) const;
  [[nodiscard]] const Tags& last() const { return last_; }
  /// The names of those that have changed.
  [[nodiscard]] const std::set<std::string>& changing() const { return changing_; }

 private:
  Tags last_;
  std::set<std::string> changing_;
  bool has_attempt_ = false;
};

struct LastAttempt {
  std::int64_t last_step = 0;
  bool has_finished = false;
  std::int64_t finished_step = 0;  ///< The last of any of its training's attempts that finished.
  std::int64_t training_first_step = 0;
  double overlap_seconds = 0;  ///< For how long it went on after the job that resumes began.
  bool did_the_same = false;   ///< As that job: as many steps from the same one.
};

struct Continued {
  std::size_t training = 0;
  LastAttempt last;
  /// Otherwise the run goes back into finished work, or into a run with which it shares no tag, or
  /// began while that one went on. Nothing may be overwritten on such a guess.
  bool is_sure = false;
  bool is_in_doubt = false;  ///< One with other tags would do as well.
};

/// A run that starts after step 1 continues the training whose tags fit best, unless that had
/// finished and the run repeats it, or goes back into it with other tags: then the result is empty.
/// `trainings` are in order of their last attempts' starts, and `last_attempt_of` takes an index
/// into them.
std::optional<Continued> find_continued(
    const Run& run, const std::vector<const TrainingTags*>& trainings,
    const std::function<LastAttempt(std::size_t)>& last_attempt_of);

inline bool began_earlier(const Job* left, const Job* right) {
  return left->start_seconds < right->start_seconds;
}

/// If so, they are no attempts of one training. Another host's clock may be behind by a few
/// minutes.
bool ran_at_once(const Job& earlier, const Job& job);

/// The same question for a run that begins at step 1, which only the attempts after it can answer.
/// Whether `later`, which begins at step 1, is what `earlier` did for want of a checkpoint. A run
/// that begins over an hour later, finishes between two attempts, or runs beside them with another
/// job id, is not.
bool starts_over(const JobList& earlier, const TrainingTags& earlier_tags, const JobList& later,
                 const TrainingTags& later_tags);

}  // namespace stepmeter::cli
