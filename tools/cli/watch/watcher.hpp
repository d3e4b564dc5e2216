// The loop of `stepmeter watch`: it looks, judges, shows, and may end the program.
#pragma once

#include <string>

#include "process/relay_options.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

struct WatchFlags {
  RelayOptions relay;
  Strings logs;
  Strings names;
  double hang_after_seconds = 60;
  double every_seconds = 30;
  std::string trace;
  std::string tensorboard;
  std::string prometheus;
  bool once = false;
  bool json = false;
  bool stop_on_hang = false;

  [[nodiscard]] bool shows(const std::string& job_name) const {
    return names.empty() || lists(names, job_name);
  }
};

/// `program` is the command to run and watch, or empty. Returns the exit code.
int watch(const WatchFlags& flags, const Strings& program);

}  // namespace stepmeter::cli
