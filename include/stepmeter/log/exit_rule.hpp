// What the exit code of its process does to a run. The library and the command both ask here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/fmt.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// A code other than 0 fails the run, unless the program gave it a status by calling `finish`. Only
/// that gives `interrupted`, also in a log that is too old to have `status_given`.
inline bool exit_fails_run(Status status, bool status_given) noexcept {
  return !status_given && status != Status::interrupted;
}

constexpr std::string_view exit_words = "The process exited with code ";
constexpr std::string_view exit_fails_words = ", so the run has failed";

STEPMETER_COLD inline std::string exit_text(std::int64_t code, bool fails) {
  return fmt::format("{}{}{}", exit_words, code,
                     fails ? exit_fails_words : ", but the status that it gave to finish() stands");
}

}  // namespace detail
STEPMETER_NAMESPACE_END
