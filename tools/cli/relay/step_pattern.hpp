// Finds the lines that end a step.
#pragma once

#include <regex.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stepmeter::cli {

struct StepMatch {
  std::optional<std::int64_t> number;  ///< Empty if the pattern has no group.
  std::string_view not_a_number = {};  ///< The group's text, if that is none.
};

/// Owns a compiled pattern, as for `grep -E`.
class StepPattern {
 public:
  /// Throws `BadInput`.
  explicit StepPattern(const std::string& text);
  StepPattern(const StepPattern&) = delete;
  StepPattern& operator=(const StepPattern&) = delete;
  ~StepPattern() { ::regfree(&regex_); }

  [[nodiscard]] std::optional<StepMatch> match(const std::string& line) const;
  /// Text that each matching line holds, so that others can be passed over quickly. It may be
  /// empty.
  [[nodiscard]] const std::string& required_text() const { return required_; }

 private:
  regex_t regex_{};
  std::string required_;
};

}  // namespace stepmeter::cli
