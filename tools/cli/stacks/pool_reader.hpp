// Takes the samples that a process's threads have left in its pool.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "stacks/thread_state.hpp"

namespace stepmeter::cli {

/// Owns a mapping of the pool, which outlives the process.
class PoolReader {
 public:
  using OnSample = std::function<void(const preload::SampleSlot& slot, const ThreadState& state)>;

  /// `path` is in /proc.
  explicit PoolReader(const std::string& path);

  /// Only then do the rest work.
  [[nodiscard]] bool is_open() const { return pool_ != nullptr; }
  /// In no order. It frees their slots.
  void take_samples(const OnSample& on_sample);
  void refuse(preload::Refusal cause) { pool_->refusal = cause; }
  /// Why the process is not sampled, to follow its name; empty if it is.
  [[nodiscard]] std::string refusal() const;
  [[nodiscard]] std::int64_t copying_ns() const { return pool_->copying_ns; }

 private:
  std::shared_ptr<preload::SamplePool> pool_;
};

}  // namespace stepmeter::cli
