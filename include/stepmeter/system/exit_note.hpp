// Adds the exit code of the process to a run's logs and page, perhaps long after its meter has
// gone.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "stepmeter/live/page_layout.hpp"
#include "stepmeter/log/exit_rule.hpp"
#include "stepmeter/log/json_writer.hpp"
#include "stepmeter/system/file.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Knows where a run's output went. It keeps no file open: a log is opened again, if it is still
/// there.
struct ExitNote {
  std::vector<FilePlace> logs;  ///< One with no path is standard output.
  std::string record_head;
  std::FILE* text = nullptr;
  std::string text_head;
  std::shared_ptr<PageLayout> page;
  bool status_given = false;

  STEPMETER_COLD void write(int code) const {
    if (page) page->exit_code.store(static_cast<std::uint32_t>(code), std::memory_order_release);
    std::string record = record_head;
    JsonWriter(record).fields(Exit{code});
    JsonWriter(record).close('}');
    record += '\n';
    for (const FilePlace& log : logs) {
      File file;
      if (log.path.empty()) {
        File(stdout).write(record);
      } else if (log.is_there() && !file.open(log.path)) {
        file.write(record);
      }
    }
    if (text != nullptr) File(text).write(text_head + exit_text(code, !status_given) + '\n');
  }
};

}  // namespace detail
STEPMETER_NAMESPACE_END
