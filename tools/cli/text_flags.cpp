// The flags that say how to read a text log.
#include "flags.hpp"
#include "text_log/units.hpp"

namespace stepmeter::cli {

void add_text_flags(CLI::App& command, TextOptions& options) {
  CLI::Option* keyword = command.add_option(
      "--keyword", options.keyword,
      "In text logs, the word before the rate or step time [ips:, then avg_ips:]");
  const auto set_unit = [&options](const std::string& unit) {
    options.unit = trim(unit);
    if (options.unit.empty()) throw BadInput("--unit is empty. Give a word such as tok/s");
  };
  command
      .add_option_function<std::string>(
          "--unit", set_unit, "In text logs, the word after the rate or step time, such as it/s")
      ->excludes(keyword);
  const auto set_time_unit = [&options](const std::string& unit) {
    if (!units_per_second(unit)) {
      throw BadInput(
          fmt::format("--time-unit: '{}' is not a unit of time. It takes s, ms, us or ns", unit));
    }
    options.time_unit = unit;
  };
  command.add_option_function<std::string>(
      "--time-unit", set_time_unit,
      "In text logs, the unit of a time that has none: s, ms, us or ns");
  command.add_option("--lines", options.lines,
                     "In text logs, take the rate only from lines that hold this text");
  command.add_option("--skip", options.skip, "In text logs, the records left out as warm-up [2]")
      ->check(CLI::Range(0, INT32_MAX).description(""))
      ->each([&options](const std::string& /*text*/) { options.is_skip_given = true; });
}

}  // namespace stepmeter::cli
