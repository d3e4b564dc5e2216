// The logs of a nightly job, with known rates.
#pragma once

#include "support/made_up_jobs.hpp"

namespace test {

constexpr std::int64_t seconds_per_day = 86'400;

/// One run in each night, at 3,200 samples/s. Night 7 is tagged `commit=c7`.
struct Nights {
  std::string name = "train";
  int count = 30;
  std::function<void(int, MadeUpRun&)> vary = [](int, MadeUpRun&) {};

  [[nodiscard]] std::string log(int night) const {
    MadeUpRun run;
    run.name = name;
    run.start_seconds = night * seconds_per_day;
    vary(night, run);
    run.adjust = [night, adjust = run.adjust](stepmeter::Options& options) {
      options.tags["commit"] = 'c' + std::to_string(night);
      adjust(options);
    };
    return run.log();
  }

  /// Writes `nights/NAME-7.jsonl` and so on, and returns the path of `nights`.
  std::string write(const Folder& folder) const {  // NOLINT(modernize-use-nodiscard)
    for (int night = 1; night <= count; ++night)
      folder.write("nights/" + name + '-' + std::to_string(night) + ".jsonl", log(night));
    return folder / "nights";
  }
};

/// For `Nights::vary`: a rate that is 20% lower from this night on.
inline auto slower_from(int first) {
  return [first](int night, MadeUpRun& run) { run.step_time = night < first ? 10ms : 12500us; };
}

}  // namespace test
