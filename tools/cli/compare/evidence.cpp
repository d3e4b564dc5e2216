#include "compare/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/groups.hpp"
#include "stepmeter/log/figures.hpp"

namespace stepmeter::cli {
namespace {

template <class Get>
std::set<std::string> distinct(std::initializer_list<const JobList*> sides, Get get) {
  std::set<std::string> values;
  for (const JobList* side : sides) {
    for (const Job* job : *side) {
      if (std::string value = get(*job); !value.empty()) values.insert(std::move(value));
    }
  }
  return values;
}

std::string all_of(const std::set<std::string>& values) {
  return joined({values.begin(), values.end()}, " and ");
}

std::string unit_named(const Job& job) { return job.run.unit; }

/// Adds `doubt_about(job)` for the first few jobs that have one.
template <class Doubt>
void check_each(const JobList& side, const char* label, Strings& doubts, Doubt doubt_about) {
  constexpr std::size_t most_listed = 10;
  std::size_t count = 0;
  for (const Job* job : side) {
    const std::string doubt = doubt_about(*job);
    if (!doubt.empty() && ++count <= most_listed)
      doubts.push_back(fmt::format("a {} run in {} {}", label, job->source, doubt));
  }
  if (count > most_listed)
    doubts.push_back(fmt::format("{} more {} runs cannot be used", count - most_listed, label));
}

/// 0.1 took every pause out of a job's time, and the loss from rank 0 and the last step of each
/// interval.
std::string outdated_figure_of(const Job& job, const Gate& gate) {
  const bool has_other_time = job.ranks > 1 && !job.summary.pauses.empty();
  if (job.tail_basis != TailBasis::rank_0 || (!has_other_time && !gate.max_loss_rise)) return "";
  return fmt::format(
      "was saved by stepmeter 0.1, whose {} means something else than today's. Save it again from "
      "its logs",
      has_other_time ? "time of a job with pauses" : "loss");
}

void check_side(const JobList& side, const char* label, const Gate& gate, Strings& doubts) {
  if (side.empty()) doubts.push_back(fmt::format("{} has no run of this name", label));
  check_each(side, label, doubts, [&](const Job& job) { return gate.metric.flaw_of(job); });
  check_each(side, label, doubts, [&](const Job& job) { return outdated_figure_of(job, gate); });
  std::set<double> sizes;
  for (const Job* job : side) {
    if (job->batch_size && job->flaw().empty()) sizes.insert(*job->batch_size);
  }
  if (!sizes.empty() && *sizes.rbegin() > clearly_different * *sizes.begin()) {
    doubts.push_back(
        fmt::format("{} mixes batch sizes from {:.0f} to {:.0f} under one name; give each its own "
                    "with STEPMETER_NAME",
                    label, *sizes.begin(), *sizes.rbegin()));
  }
}

void check_alike(const JobList& base, const JobList& next, const Gate& gate, Strings& doubts) {
  const auto units = distinct({&base, &next}, unit_named);
  if (units.size() > 1) doubts.push_back("the runs differ in unit: " + all_of(units));
  const auto check_sizes = [&](std::initializer_list<const JobList*> sides, const char* advice) {
    const auto sizes =
        distinct(sides, [](const Job& job) { return std::to_string(job.run.world_size); });
    if (sizes.size() > 1)
      doubts.push_back("the runs differ in world size: " + all_of(sizes) + advice);
  };
  if (gate.scaling) {
    check_sizes({&base}, ", within BASE");
    check_sizes({&next}, ", within NEW");
  } else {
    check_sizes({&base, &next}, "; --scaling compares two sizes");
  }
}

template <class Get>
const Job* median_by(JobList side, Get get) {
  const auto middle = side.begin() + static_cast<std::ptrdiff_t>(side.size() / 2);
  std::nth_element(side.begin(), middle, side.end(),
                   [&](const Job* left, const Job* right) { return get(*left) < get(*right); });
  return *middle;
}

double steps_after_warmup(const Job& job) {
  return static_cast<double>(job.records.value_or(job.summary.steps)) +
         static_cast<double>(job.summary.aborted_steps);
}

/// The share of the usual run's measured steps that `max_steps` and `first_step` leave to this one.
double planned_share(const Job& job, const Job& usual) {
  const RunOptions& options = job.run.options;
  const RunOptions& usual_options = usual.run.options;
  const auto warmup = static_cast<double>(options.warmup_steps);
  const double later = std::max(
      static_cast<double>(options.first_step) - static_cast<double>(usual_options.first_step), 0.0);
  double planned =
      steps_after_warmup(usual) + static_cast<double>(usual_options.warmup_steps) - warmup - later;
  if (options.max_steps) {
    const double allowed = static_cast<double>(*options.max_steps) - warmup;
    if (steps_after_warmup(job) >= allowed) return 0;
    planned = std::min(planned, allowed);
  }
  return std::min(ratio(planned, steps_after_warmup(usual)).value_or(0), 1.0);
}

/// Samples, or else steps, as if none had been aborted. Fewer ranks may do less.
double work_done(const Job& job, const Job& usual) {
  const double fewer_ranks = ratio(usual.run.world_size, job.run.world_size).value_or(1);
  return detail::work_of(job.summary) * std::max(fewer_ranks, 1.0) *
         ratio(steps_after_warmup(job), job.summary.steps).value_or(1);
}

/// A program may give up early, and still end its run as `ok`. So a run must do half the usual
/// work.
std::string ended_early(const Job& job, const Job& usual) {
  if (job.records && usual.records && *job.records < *usual.records - *usual.records / 2) {
    return fmt::format("has {} records where {} are usual, so it may have failed", *job.records,
                       *usual.records);
  }
  const RunOptions& options = job.run.options;
  if (!job.has_sums || !usual.has_sums ||
      (options.profile && options.profile != usual.run.options.profile) ||
      2 * work_done(job, usual) >= planned_share(job, usual) * work_done(usual, usual)) {
    return "";
  }
  return fmt::format(
      "ended after {} where {} are usual, with under half the {}, so it may have failed. If it is "
      "meant to be so short, set STEPMETER_MAX_STEPS",
      counted(static_cast<std::size_t>(job.summary.steps), "measured step"), usual.summary.steps,
      job.run.unit);
}

/// A rank that began to work, but took under half of the job's steps; null if there is none.
const RankFigures* rank_that_gave_up(const Job& job) {
  for (const RankFigures& rank : job.by_rank) {
    if (rank.steps > 0 && rank.steps < job.summary.steps / 2) return &rank;
  }
  return nullptr;
}

/// A rank that ends in its warm-up looks like a parameter server, but for what it did in BASE.
const RankFigures* rank_that_never_began(const Job& job, const Job& usual) {
  if (job.by_rank.size() != usual.by_rank.size()) return nullptr;
  const auto is_idle = [](const RankFigures& rank) { return rank.steps == 0; };
  if (std::count_if(job.by_rank.begin(), job.by_rank.end(), is_idle) <=
      std::count_if(usual.by_rank.begin(), usual.by_rank.end(), is_idle)) {
    return nullptr;
  }
  for (std::size_t at = 0;; ++at) {
    if (is_idle(job.by_rank[at]) && !is_idle(usual.by_rank[at])) return &job.by_rank[at];
  }
}

std::optional<double> mean_batch_size(const JobList& side) {
  Mean mean;
  for (const Job* job : side) {
    if (job->batch_size) mean.add({*job->batch_size, 1});
  }
  return mean.value();
}

}  // namespace

UsualRun::UsualRun(const JobList& runs)
    : job_(*median_by(runs, steps_after_warmup)),
      aborted_share_(
          median_by(runs, [](const Job& job) { return job.aborted_share; })->aborted_share) {}

std::string UsualRun::doubt_about(const Job& job) const {
  std::string doubt = aborts_too_many(job, aborted_share_);
  if (doubt.empty()) doubt = ended_early(job, job_);
  const RankFigures* rank = rank_that_never_began(job, job_);
  if (rank == nullptr && rank_that_gave_up(job_) == nullptr) rank = rank_that_gave_up(job);
  if (!doubt.empty() || rank == nullptr) return doubt;
  return fmt::format("has {} measured steps, but only {} on rank {}, which may have failed",
                     job.summary.steps, rank->steps, rank->rank);
}

std::string aborts_too_many(const Job& job, double usual_share) {
  const double share = job.aborted_share;
  const bool like_base = share - usual_share <= 0.1 && 1 - share >= (1 - usual_share) / 2;
  if (share <= 0.5 || like_base) return "";
  return fmt::format("aborted {} of its steps, where {} is usual", percent_text(share),
                     percent_text(usual_share));
}

Strings doubts_about(const JobList& base, const JobList& next, const Gate& gate) {
  Strings doubts;
  check_side(base, "BASE", gate, doubts);
  check_side(next, "NEW", gate, doubts);
  check_alike(base, next, gate, doubts);
  if (!doubts.empty() || gate.same_path) return doubts;
  const UsualRun usual(base);
  check_each(next, "NEW", doubts, [&](const Job& job) { return usual.doubt_about(job); });
  return doubts;
}

Strings other_causes(const JobList& base, const JobList& next) {
  Strings causes;
  const double base_size = mean_batch_size(base).value_or(0);
  const double next_size = mean_batch_size(next).value_or(0);
  if (base_size > 0 && next_size > 0 && std::fabs(next_size / base_size - 1) > 0.05) {
    causes.push_back(fmt::format("the sides differ in batch size: {:.0f} in BASE, {:.0f} in NEW",
                                 base_size, next_size));
  }
  return causes;
}

std::string unit_of(const JobList& base, const JobList& next) {
  const auto units = distinct({&base, &next}, unit_named);
  return units.empty() ? "samples" : *units.begin();
}

}  // namespace stepmeter::cli
