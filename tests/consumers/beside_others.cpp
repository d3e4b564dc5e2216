// The one file, in a source file that has its own fmt and nlohmann/json.
#ifdef OURS_FIRST
#include "stepmeter.hpp"
#endif

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#if defined(WITH_SPDLOG)
#include <spdlog/spdlog.h>
#elif defined(WITH_TORCH)
#include <c10/util/Exception.h>
#endif

#include "stepmeter.hpp"

int main() {
  const std::string text = fmt::format("theirs: {}", R"({"a": 1})"_json.dump());
#ifdef WITH_SPDLOG
  spdlog::info(text);
#endif
  stepmeter::Options options;
  options.name = "é";
  auto meter = stepmeter::open(options);
  const auto step = meter.step(text.size());
}
