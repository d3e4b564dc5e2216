// Collects what the rules find in a run.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "stepmeter/prose/finding_text.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns findings that have no words yet. Their keys are those of prose/finding_clauses.hpp.
class Findings {
 public:
  /// What follows is said of this one.
  STEPMETER_COLD STEPMETER_RARE Findings& add(const char* id) {
    Finding finding;
    finding.id = id;
    found_.push_back(std::move(finding));
    return *this;
  }

  STEPMETER_COLD STEPMETER_RARE Findings& figure(const char* key, double value) {
    found_.back().figures[key] = value;
    return *this;
  }
  template <class Integer>
  Findings& count(const char* key, Integer value) {
    return figure(key, static_cast<double>(value));
  }
  /// An empty name is left out, as is a flag that is not set.
  STEPMETER_COLD STEPMETER_RARE Findings& name(const char* key, std::string_view text) {
    if (!text.empty()) found_.back().names[key] = text;
    return *this;
  }
  Findings& flag(const char* key, bool is_set) { return is_set ? figure(key, 1) : *this; }

  [[nodiscard]] std::size_t size() const noexcept { return found_.size(); }

  /// Words them and moves them to the end of `all`, but for those whose id is there already, or
  /// that the run wants quiet about.
  STEPMETER_COLD void move_to(std::vector<Finding>& all, const Run& run) {
    for (Finding& finding : found_) {
      bool is_wanted = !lists(run.options.quiet, finding.id);
      for (const Finding& other : all) is_wanted = is_wanted && other.id != finding.id;
      finding.message = finding_text(finding, run);
      if (is_wanted) all.push_back(std::move(finding));
    }
    found_.clear();
  }

 private:
  std::vector<Finding> found_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
