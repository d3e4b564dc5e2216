#include "statistics/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace stepmeter::cli {
namespace {

/// A difference of logarithms that is only rounding.
constexpr double rounding = 1e-12;

double t_of(double degrees_of_freedom, double chance = 0.05) {
  namespace policies = boost::math::policies;
  using InDoubles = policies::policy<policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, InDoubles>(degrees_of_freedom),
                  1 - chance / 2);
}

/// Half the width of the range, had each side `more` more runs of the same spread.
double half_width(const LogStatistics& base, const LogStatistics& next, double more = 0,
                  double chance = 0.05) {
  if (base.size < 2 && next.size < 2)
    return std::hypot(base.own_margin, next.own_margin) / std::sqrt(1 + more);
  const double base_part = (base.size < 2 ? next : base).variance / (base.size + more);
  const double next_part = (next.size < 2 ? base : next).variance / (next.size + more);
  const double sum = base_part + next_part;
  if (sum <= 0) return 0;
  if (base.size < 2 || next.size < 2)
    return std::sqrt(sum) * t_of(base.size + next.size + 2 * more - 2, chance);
  return std::sqrt(sum) * t_of(sum * sum /
                                   (base_part * base_part / (base.size + more - 1) +
                                    next_part * next_part / (next.size + more - 1)),
                               chance);
}

/// Of the values themselves, not of their logarithms.
LogStatistics plain_sample(const std::vector<double>& values) {
  LogStatistics sample;
  sample.size = static_cast<double>(values.size());
  for (const double value : values) sample.mean += value / sample.size;
  if (values.size() < 2) return sample;
  for (const double value : values)
    sample.variance += std::pow(value - sample.mean, 2) / (sample.size - 1);
  if (sample.variance < rounding * rounding) sample.variance = 0;
  return sample;
}

double slowdown_in(double change, bool higher_is_better) {
  return std::log1p(change) * (higher_is_better ? -1 : 1);
}

double tolerated_by(double tolerance, bool higher_is_better) {
  return higher_is_better ? -std::log1p(-tolerance) : std::log1p(tolerance);
}

double shrinking_by(double pairs) {
  constexpr double prior_pairs = 0.1;  // Small enough for a few pairs to settle a gross change.
  return prior_pairs / (pairs + prior_pairs);
}

/// How much likelier pairs are if their true mean is anywhere than if it is `gap` from their own:
/// the likelihood ratio of a normal mixture over effect sizes. At the true mean it is a martingale.
double evidence_against(double gap, double pairs, double variance) {
  const double shrinking = shrinking_by(pairs);
  const double spread = (pairs - 1) * variance + rounding * rounding;
  const double shift = pairs * gap * gap;
  return std::sqrt(shrinking) *
         std::pow((spread + shift) / (spread + shrinking * shift), pairs / 2);
}

/// The reverse. Infinite if so few pairs cannot give that much.
double gap_with_evidence(double evidence, double pairs, double variance) {
  const double shrinking = shrinking_by(pairs);
  const double odds = std::pow(evidence / std::sqrt(shrinking), 2 / pairs);
  if (odds * shrinking >= 1) return INFINITY;
  return std::sqrt((pairs - 1) * (odds - 1) / (1 - odds * shrinking) * variance / pairs);
}

/// The range holds each mean against which the evidence is under 20. By Ville's inequality, the
/// truth ever leaves it in at most 5% of all sequences, also if the kind of pair changes on the
/// way. Earlier pairs get a quarter of the stake, so that noisy ones cost little.
double sequential_half_width(const LogStatistics& ratios, double pairs,
                             const LogStatistics& earlier) {
  constexpr double enough = 20;
  constexpr double stake = 0.25;
  if (earlier.size < 2) return gap_with_evidence(enough, pairs, ratios.variance);
  const auto is_excluded = [&](double gap) {
    const double by_earlier =
        evidence_against(ratios.mean + gap - earlier.mean, earlier.size, earlier.variance);
    return (1 - stake + stake * by_earlier) * evidence_against(gap, pairs, ratios.variance) >=
           enough;
  };
  // So far out, it does not matter what the earlier pairs say.
  double half = gap_with_evidence(enough / (1 - stake), pairs, ratios.variance);
  for (double gap = std::min(half, 10.0);
       gap > rounding && is_excluded(gap) && is_excluded(-gap);) {
    half = gap;
    gap *= gap * gap * pairs > 1e4 * ratios.variance ? 0.7 : 0.98;
  }
  return half;
}

/// Had there been `more` more pairs of the same spread. Infinite for too few.
double paired_half_width(const LogStatistics& ratios, Pairing pairing,
                         const LogStatistics& earlier = {}, double more = 0) {
  // The sequence seldom uses up its 5%, which leaves this much for a sharper first look.
  constexpr double chance_at_first_look = 0.02;
  const double pairs = ratios.size + more;
  if (pairs < 2) return INFINITY;
  const double error = std::sqrt(ratios.variance / pairs);
  if (pairing != Pairing::sequential) return t_of(pairs - 1) * error;
  if (pairs == 3 && earlier.size == 0) return t_of(2, chance_at_first_look) * error;
  return sequential_half_width(ratios, pairs, earlier);
}

/// `half_width(more)` is that of the interval of logarithms, with so many more runs a side.
template <class HalfWidth>
Decision decide_by(const Change& change, double tolerance, bool higher_is_better,
                   HalfWidth half_width) {
  const double slowdown = slowdown_in(change.estimate, higher_is_better);
  const double tolerated = tolerated_by(tolerance, higher_is_better);
  const bool beyond = is_beyond(change.estimate, tolerance, higher_is_better);
  Decision decision{beyond ? Verdict::regression : Verdict::pass, change, std::nullopt, beyond,
                    !change.bounds || half_width(0) < std::fabs(slowdown - tolerated)};
  // A regression's interval must exclude no change, and a pass's the tolerated slowdown.
  const double margin = beyond ? slowdown : tolerated - slowdown;
  if (!change.bounds || half_width(0) < margin) return decision;
  decision.verdict = Verdict::inconclusive;
  // An estimate that may be noise alone says nothing of where the next runs will lie.
  const double needed = change.may_be_none() ? tolerated * 2 / 3 : margin;
  int enough = 200;
  if (change.is_lost_in_noise() || half_width(enough) >= needed) return decision;
  for (int too_few = 0; too_few + 1 < enough;) {
    const int middle = (too_few + enough) / 2;
    (half_width(middle) < needed ? enough : too_few) = middle;
  }
  decision.more_runs = enough;
  return decision;
}

}  // namespace

const char* to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::pass: return "pass";
    case Verdict::inconclusive: return "inconclusive";
    case Verdict::regression: return "regression";
    default: return "unusable";
  }
}

LogStatistics::LogStatistics(const std::vector<double>& values) {
  std::vector<double> logarithms;
  logarithms.reserve(values.size());
  for (const double value : values) logarithms.push_back(std::log(value));
  *this = plain_sample(logarithms);
}

double LogStatistics::geometric_mean() const { return std::exp(mean); }

std::optional<Bounds> bounds_of(const LogStatistics& sample) {
  if (sample.size < 2) return std::nullopt;
  const double half = t_of(sample.size - 1) * std::sqrt(sample.variance / sample.size);
  return Bounds{std::exp(sample.mean - half), std::exp(sample.mean + half)};
}

Change change_between(const LogStatistics& base, const LogStatistics& next) {
  const double difference = std::fabs(next.mean - base.mean) < rounding ? 0 : next.mean - base.mean;
  Change change{std::expm1(difference), std::nullopt};
  const double half = half_width(base, next);
  if (half > rounding)
    change.bounds = {std::expm1(difference - half), std::expm1(difference + half)};
  return change;
}

bool is_beyond(double change, double tolerance, bool higher_is_better) {
  return slowdown_in(change, higher_is_better) >
         tolerated_by(tolerance, higher_is_better) + rounding;
}

Decision decide(const LogStatistics& base, const LogStatistics& next, double tolerance,
                bool higher_is_better) {
  return decide_by(change_between(base, next), tolerance, higher_is_better,
                   [&](int more) { return half_width(base, next, more); });
}

Change paired_change(const LogStatistics& ratios, Pairing pairing, const LogStatistics& earlier) {
  const double mean = std::fabs(ratios.mean) < rounding ? 0 : ratios.mean;
  const double half = paired_half_width(ratios, pairing, earlier);
  if (std::isinf(half) || ratios.variance <= 0) return {std::expm1(mean), std::nullopt};
  return {std::expm1(mean), Bounds{std::expm1(mean - half), std::expm1(mean + half)}};
}

Decision decide_pairs(const LogStatistics& ratios, Pairing pairing, double tolerance,
                      bool higher_is_better, const LogStatistics& earlier) {
  const Change change = paired_change(ratios, pairing, earlier);
  if (pairing == Pairing::sequential && std::isinf(paired_half_width(ratios, pairing, earlier)))
    return {Verdict::inconclusive, change, std::nullopt};
  return decide_by(change, tolerance, higher_is_better,
                   [&](int more) { return paired_half_width(ratios, pairing, earlier, more); });
}

double paired_margin(const LogStatistics& ratios, Pairing pairing) {
  return paired_half_width(ratios, pairing);
}

int pairs_for_margin(const LogStatistics& ratios, double margin, int most) {
  int more = 1;
  while (ratios.size + more < most && paired_half_width(ratios, Pairing::fixed, {}, more) > margin)
    ++more;
  return static_cast<int>(ratios.size) + more;
}

bool means_differ(const std::vector<double>& base, const std::vector<double>& next, bool paired,
                  std::size_t tests) {
  const double chance = 0.05 / static_cast<double>(tests);
  if (!paired) {
    const LogStatistics before = plain_sample(base);
    const LogStatistics after = plain_sample(next);
    return std::fabs(after.mean - before.mean) > half_width(before, after, 0, chance);
  }
  std::vector<double> changes;
  changes.reserve(base.size());
  for (std::size_t at = 0; at < base.size(); ++at) changes.push_back(next[at] - base[at]);
  const LogStatistics change = plain_sample(changes);
  return std::fabs(change.mean) >
         t_of(change.size - 1, chance) * std::sqrt(change.variance / change.size);
}

}  // namespace stepmeter::cli
