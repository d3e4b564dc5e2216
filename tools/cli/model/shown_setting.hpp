// A setting of a sweep as it is shown and stored, with no secret in it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/job.hpp"

namespace stepmeter::cli {

/// Each swept name, and its value.
using SweptValues = std::vector<std::pair<std::string, std::string>>;

struct ShownSetting {
  /// A masked value ends in six digits of its fingerprint, so that settings stay apart.
  SweptValues values;
  std::string command;

  [[nodiscard]] std::string label() const;
  /// The label as the value of `sweep_tag`.
  [[nodiscard]] std::string tag() const;
  /// The label as a part of a folder's name.
  [[nodiscard]] std::string in_folder_name() const;
};

/// A value is a secret by its own name, or by the place that it has in the command.
ShownSetting shown_setting(SweptValues values, const std::string& command);

/// Masks the commands and settings that 0.3 and earlier releases stored as they were given.
void mask_stored_secrets(Jobs& jobs);

}  // namespace stepmeter::cli
