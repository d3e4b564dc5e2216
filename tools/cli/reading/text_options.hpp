// How text logs are read.
#pragma once

#include <cstdint>
#include <string>

namespace stepmeter::cli {

struct TextOptions {
  std::string keyword;  ///< Empty: `ips:`, then `avg_ips:`.
  std::int64_t skip = 2;
  std::string loss = "loss";
};

}  // namespace stepmeter::cli
