// Parses JSON into the record structs, by the keys that the writer uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"

namespace stepmeter::cli {

struct SavedJob : Job {
  /// Stays in a part of `time_ns` that is null.
  static constexpr std::int64_t not_told = -1;

  /// Its defaults are what 0.1 meant by leaving a key out.
  SavedJob() {
    tail_basis = TailBasis::rank_0;
    summary.time_ns.meter = not_told;
  }
};

/// What is left of a saved summary when each run has been taken out, and `{}` put in its place.
struct SavedFrame {
  std::vector<Tags> runs;
  std::int64_t version = detail::log_version;

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("runs", self.runs);
    field("version", self.version);
  }
};

struct JsonResult {
  enum class Kind { done, not_json, refused };
  Kind kind = Kind::done;
  std::string cause;
};

/// Reads the object that `text` begins with, into a record of the log or a part of a saved summary.
/// Unknown keys are passed over, and absent ones keep their values. Nesting deeper than 64, or a
/// value of the wrong kind, is refused.
template <class Record>
JsonResult read_json(std::string_view text, Record& record);

/// Adds the braces that open to `depth`, and takes off those that close. Returns the place after
/// the one that brings it to 0, or the size of `text`.
std::size_t follow_braces(std::string_view text, std::int64_t& depth);

}  // namespace stepmeter::cli
