// Sums the records of a text log into a run's figures and timeline.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "model/run.hpp"
#include "text_log/fields.hpp"

namespace stepmeter::cli {

/// What one training line gives.
struct TextRecord {
  double rate = 0;     ///< Above 0.
  double samples = 0;  ///< Of each step; 0 if the line does not say.
  std::optional<double> loss;
  std::optional<double> reader_cost;
  std::optional<double> batch_cost;
};

/// A record weighs by its samples, or else as much as the one before it. Memory is bounded.
class TextRecords {
 public:
  TextRecords(std::int64_t skip, std::string loss_name)
      : skip_(skip), loss_name_(std::move(loss_name)) {}

  /// Returns its seconds and its weight, which are 0 if it is skipped.
  STEPMETER_HOT Mean add(const TextRecord& record) {
    if (record.samples > 0 && record.samples != samples_) weigh_by(record.samples);
    Stretch& stretch = timeline_.at(++count_);
    const double seconds = weight_ / record.rate;
    ++stretch.steps;
    stretch.work[0] += weight_;
    stretch.seconds += seconds;
    add_to_fingerprint(record.rate);
    if (different_rates_ < 3) count_if_different(record.rate);
    if (record.loss) add_loss(*record.loss, stretch);
    if (count_ <= skip_) {
      stretch.warmup = true;
      return {};
    }
    stretch.note_rate(record.rate, count_);
    seconds_.add({seconds, weight_});
    if (record.reader_cost) reader_cost_.add({*record.reader_cost, 1});
    if (record.batch_cost) batch_cost_.add({*record.batch_cost, 1});
    return {seconds, weight_};
  }

  /// From any training line, with a rate or without.
  void add_loss_not_finite(const NotFiniteLoss& loss) {
    constexpr std::size_t most_names = 16;
    if (loss.other_name.empty()) {
      last_loss_ = loss.value;
      not_finite_.insert(loss_name_);
      if (count_ > 0) timeline_.at(count_).note_not_finite(loss_name_);
    } else if (not_finite_.size() < most_names) {
      not_finite_.insert(loss.other_name);
    }
    add_to_fingerprint(loss.value);
  }

  /// Only before the first record.
  void skip_none() { skip_ = 0; }
  [[nodiscard]] std::int64_t skip() const { return skip_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  void move_into(LoggedRun& run) &&;

 private:
  STEPMETER_HOT void add_loss(double loss, Stretch& stretch) {
    // It is the only metric, so it needs no search.
    if (stretch.metrics.empty()) stretch.metrics[loss_name_];
    stretch.metrics.begin()->second.add({loss, 1});
    last_loss_ = loss;
    add_to_fingerprint(loss);
  }

  STEPMETER_HOT void add_to_fingerprint(double value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    fingerprint_ = (fingerprint_ ^ bits) * 0x9e3779b97f4a7c15U;
    fingerprint_ ^= fingerprint_ >> 32U;
  }

  void weigh_by(double samples);
  void count_if_different(double rate);

  std::int64_t skip_;
  std::string loss_name_;
  std::int64_t count_ = 0;
  double first_samples_ = 0;
  double samples_ = 0;
  double weight_ = 1;  ///< `samples_` over `first_samples_`.
  Mean seconds_;       ///< Per sample.
  Mean reader_cost_;
  Mean batch_cost_;
  Timeline timeline_;
  std::optional<double> last_loss_;
  std::set<std::string> not_finite_;
  std::uint64_t fingerprint_ = 1;
  std::array<double, 3> first_rates_{};  ///< All different.
  std::size_t different_rates_ = 0;
};

}  // namespace stepmeter::cli
