// How text logs are read.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace stepmeter::cli {

class IntervalStore;

struct TextOptions {
  std::string keyword;  ///< Empty: `ips:`, then `avg_ips:`.
  std::int64_t skip = 2;
  bool is_skip_given = false;  ///< Otherwise it is 0 for a log that marks its own warm-up.
  std::string loss = "loss";
  std::string unit;       ///< The word after the number. If it is set, `keyword` is not used.
  std::string time_unit;  ///< Of a time that has none in the log; empty if it is not known.
  std::string lines;      ///< Of lines with a rate, only those that hold this text count.
  std::shared_ptr<IntervalStore> store;  ///< If it is set, each record is kept as an interval.
};

}  // namespace stepmeter::cli
