// What a verdict needs before any statistics: runs that finished their work, and are alike.
#pragma once

#include "compare/gate.hpp"

namespace stepmeter::cli {

/// Each reason why the sides can give no verdict. Empty if they can.
Strings doubts_about(const JobList& base, const JobList& next, const Gate& gate);

/// What a run that finished its work looks like, going by some runs of its kind.
class UsualRun {
 public:
  /// `runs` is not empty.
  explicit UsualRun(const JobList& runs);

  /// Why a run with the status `ok` may have failed all the same; empty if nothing says so.
  [[nodiscard]] std::string doubt_about(const Job& job) const;

  [[nodiscard]] const Job& job() const { return job_; }

 private:
  const Job& job_;
  double aborted_share_;
};

/// Empty unless the job aborted most of its steps. Some trainers do so by design, and then
/// `usual_share` is alike.
std::string aborts_too_many(const Job& job, double usual_share);

/// What besides the program may have decided the verdict. Neither side is empty.
Strings other_causes(const JobList& base, const JobList& next);

/// What the runs call their samples.
std::string unit_of(const JobList& base, const JobList& next);

}  // namespace stepmeter::cli
