// Knows a run when it comes again: as a copy, in a saved summary, or on the other side of a gate.
#pragma once

#include <cstddef>
#include <map>
#include <tuple>

#include "model/job.hpp"

namespace stepmeter::cli {

/// The runs of some jobs, which must outlive it.
class KnownRuns {
 public:
  void add(const Job& job);

  /// The job that holds the run; null if none does.
  [[nodiscard]] const Job* holder_of(const RunIdentity& run) const;

 private:
  struct Order {
    bool operator()(const RunIdentity* left, const RunIdentity* right) const {
      return std::tie(left->run, left->rank, left->started, left->checksum) <
             std::tie(right->run, right->rank, right->started, right->checksum);
    }
  };

  std::map<const RunIdentity*, const Job*, Order> holders_;
};

/// Of jobs that have a run in common, keeps the one that tells most. Returns how many were dropped,
/// less the records that `sweep` and `ab` keep beside their logs.
std::size_t drop_copies(Jobs& jobs);

/// Says on stderr that there were so many, if any.
void report_copies(std::size_t copies);

}  // namespace stepmeter::cli
