// The output of `summary --json`, which serves as a small baseline.
#pragma once

#include <string>
#include <string_view>

#include "model/job.hpp"
#include "reading/line_reader.hpp"

namespace stepmeter::cli {

std::string summary_json(const Jobs& jobs);

bool is_saved_summary(std::string_view first_block);
Jobs read_saved_summary(LineReader& lines, std::string_view first_block);

}  // namespace stepmeter::cli
