// The settings of a sweep, and the command line of each.
#pragma once

#include <string>
#include <vector>

#include "model/shown_setting.hpp"
#include "process/child.hpp"

namespace stepmeter::cli {

struct Axis {
  std::string name;
  Strings values;
  bool is_variable = false;
};

/// From `NAME=a,b`, where `\,` is a comma within a value.
Axis parse_axis(const std::string& text, bool is_variable);

/// OMP_NUM_THREADS from 1 to the CPUs that this process can use.
Axis thread_axis();

struct Setting {
  Invocation invocation;
  ShownSetting shown;
};

/// Every combination, with `{name}` replaced in the words of `base`.
std::vector<Setting> make_grid(const std::vector<Axis>& axes, const Invocation& base);

}  // namespace stepmeter::cli
