#include "ab/loss_check.hpp"

#include <algorithm>
#include <map>

namespace stepmeter::cli {
namespace {

/// All NaNs are one value, and so are both zeros.
std::uint64_t exact_bits(double value) {
  if (is_finite(value)) return detail::bits_of(value + 0.0);
  return value > 0 ? UINT64_MAX : value < 0 ? UINT64_MAX - 1 : UINT64_MAX - 2;
}

ByName<std::vector<LoggedLoss>> losses_in(const MeterIntervals& meter, const std::string& loss) {
  ByName<std::vector<LoggedLoss>> losses;
  const auto add_those_of = [&](const ByName<PauseTotal>& pauses) {
    for (const auto& [pause, total] : pauses) {
      for (const auto& [metric, value] : total.metrics) {
        const std::string name = pause_metric_name(pause, metric);
        if (total.step && is_loss(name, loss))
          losses[name].push_back({*total.step, 1, exact_bits(value), {}});
      }
    }
  };
  for (const MeterIntervals::Entry& entry : meter.entries) {
    const Interval interval = meter.store->get(entry.place);
    const std::int64_t steps = meter.log_every > 0 ? interval.steps : 1;
    add_those_of(interval.pauses);
    for (const auto& [name, last] : interval.metrics) {
      if (!is_loss(name, loss)) continue;
      LoggedLoss& logged =
          losses[name].emplace_back(LoggedLoss{entry.step, steps, exact_bits(last), {}});
      if (const auto mean = interval.metric_means.find(name); mean != interval.metric_means.end())
        logged.mean = exact_bits(mean->second);
    }
  }
  add_those_of(meter.pauses);
  return losses;
}

std::string meter_of(const std::string& key) { return key.substr(0, key.find('\n')); }

}  // namespace

void LossCheck::Agreement::take_difference(const std::optional<Steps>& other) {
  if (other && (!difference || other->last < difference->last)) difference = other;
}

// Threads open their meters in any order, so those of one rank are ordered by their first loss.
void LossCheck::add_losses(const Job& job, const std::string& meter, Losses& losses) const {
  std::multimap<std::pair<std::int64_t, std::uint64_t>, Losses> meters;
  for (const auto& intervals : job.intervals) {
    Losses own = losses_in(*intervals, loss_);
    if (own.empty()) continue;
    const std::pair place(intervals->rank, own.begin()->second[0].last);
    meters.emplace(place, std::move(own));
  }
  std::map<std::int64_t, int> counts;
  for (auto& [place, own] : meters) {
    const int thread = counts[place.first]++;
    for (auto& [name, values] : own)
      losses[fmt::format("{}\n{} {} {}", meter, place.first, thread, name)] = std::move(values);
  }
}

// Beside a JSON log, a text log is only the echo of that.
LossCheck::Losses LossCheck::losses_of(const Jobs& jobs) const {
  const auto has_sums = [](const Job& job) { return job.has_sums; };
  const bool any_has_sums = std::any_of(jobs.begin(), jobs.end(), has_sums);
  Losses losses;
  ByName<int> stages;
  for (const Job& job : jobs) {
    if (any_has_sums && !job.has_sums) continue;
    const std::string name = fmt::format("'{}'", detail::one_line(job.run.name));
    const int stage = ++stages[name];
    add_losses(job, stage > 1 ? fmt::format("stage {} of {}", stage, name) : name, losses);
  }
  return losses;
}

// The sides may close their intervals at different steps. Then only the last values at the steps
// that both logged are compared.
void LossCheck::hold_against(const std::vector<LoggedLoss>& base,
                             const std::vector<LoggedLoss>& other, const std::string& meter,
                             Agreement& agreement) {
  auto theirs = other.begin();
  std::optional<std::int64_t> same_up_to;
  for (const LoggedLoss& ours : base) {
    while (theirs != other.end() && theirs->step < ours.step) ++theirs;
    if (theirs == other.end()) return;
    if (theirs->step != ours.step) continue;
    const std::int64_t first =
        same_up_to.value_or(ours.step - std::max(ours.steps, theirs->steps)) + 1;
    agreement.first_step = std::min(agreement.first_step, first);
    agreement.last_step = std::max(agreement.last_step, ours.step);
    const bool has_means = ours.mean && theirs->mean && ours.steps == theirs->steps;
    if (ours.last != theirs->last || (has_means && ours.mean != theirs->mean))
      return agreement.take_difference(Steps{std::min(first, ours.step), ours.step, meter});
    same_up_to = ours.step;
  }
}

void LossCheck::add(const Jobs& jobs, bool is_new) {
  Losses losses = losses_of(jobs);
  if (!is_new && base_runs_++ == 0) {
    reference_ = std::move(losses);
    step_word_ = std::any_of(jobs.begin(), jobs.end(), [](const Job& job) { return job.has_sums; })
                     ? "step"
                     : "record";
    return;
  }
  Agreement own;
  for (const auto& [key, values] : losses) {
    if (const auto base = reference_.find(key); base != reference_.end())
      hold_against(base->second, values, meter_of(key), own);
  }
  Agreement& of_side = is_new ? of_new_ : of_base_;
  of_side.first_step = std::min(of_side.first_step, own.first_step);
  of_side.last_step = std::max(of_side.last_step, own.last_step);
  of_side.take_difference(own.difference);
  has_new_run_alike_ = has_new_run_alike_ || (is_new && own.last_step > 0 && !own.difference);
}

std::string LossCheck::text_of(const Steps& steps) const {
  const bool has_several =
      meter_of(reference_.begin()->first) != meter_of(reference_.rbegin()->first);
  const std::string where = has_several ? " of " + steps.meter : "";
  if (steps.first == steps.last) return fmt::format("{} {}{}", step_word_, steps.last, where);
  return fmt::format("{}s {} to {}{}", step_word_, steps.first, steps.last, where);
}

LossMatch LossCheck::match() const {
  if (reference_.empty())
    return {std::nullopt,
            fmt::format("the loss is not compared: BASE logs no metric '{}'; --loss names another",
                        loss_)};
  if (of_base_.difference) {
    return {std::nullopt,
            fmt::format("BASE does not repeat itself: its own runs first differ in the loss in {}. "
                        "With a fixed seed and order of sums, ab compares the loss",
                        text_of(*of_base_.difference))};
  }
  if (of_new_.last_step == 0)
    return {std::nullopt,
            "the loss is not compared: NEW logs it at none of the steps that BASE does"};
  if (!of_new_.difference) {
    const auto count = static_cast<std::size_t>(of_new_.last_step - of_new_.first_step + 1);
    return {true, "the loss is the same for all " + counted(count, step_word_)};
  }
  const std::string text = "the loss first differs in " + text_of(*of_new_.difference);
  if (base_runs_ < 2)
    return {std::nullopt, text + ", but one run cannot show whether BASE repeats itself"};
  return {false, text + (has_new_run_alike_ ? ", in some of NEW's runs" : "")};
}

void apply_loss_match(const LossMatch& match, Comparison& comparison) {
  comparison.loss_match = match;
  if (!match.is_required || match.same == true) return;
  if (comparison.verdict < Verdict::regression) comparison.reasons.clear();
  comparison.worsen(
      match.same ? Verdict::regression : Verdict::unusable,
      match.same ? "the loss differs, and --same-loss is given" : "--same-loss cannot be checked");
}

}  // namespace stepmeter::cli
