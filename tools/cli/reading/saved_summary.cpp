#include "reading/saved_summary.hpp"

#include <algorithm>

#include "reading/json_binder.hpp"
#include "reading/records.hpp"
#include "reading/text_line.hpp"
#include "stepmeter/output/json_writer.hpp"

namespace stepmeter::cli {
namespace {

struct SavedSummary {
  Jobs runs;
  std::int64_t version = detail::log_version;

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("runs", self.runs);
    field("version", self.version);
  }
};

/// What a log cannot tell is null, not 0.
nlohmann::ordered_json json_of(const Job& job) {
  std::string text;
  detail::JsonWriter(text).value(job);
  auto json = nlohmann::ordered_json::parse(text);
  json.erase("batch_histogram");
  if (job.from_text()) {
    for (const char* key : {"steps", "samples", "batch_ns", "sync_ns", "wall_ns", "time_ns",
                            "wall_samples", "quantiles_of", "options", "context"}) {
      json[key] = nullptr;
    }
  } else if (job.recovered) {
    for (const char* key : {"aborted", "outside", "meter"}) json["time_ns"][key] = nullptr;
  }
  return json;
}

}  // namespace

std::string summary_json(const Jobs& jobs) {
  auto runs = nlohmann::ordered_json::array();
  for (const Job& job : jobs) runs.push_back(json_of(job));
  return nlohmann::ordered_json{{"runs", std::move(runs)}, {"version", detail::log_version}}.dump(
             2) +
         '\n';
}

bool is_saved_summary(std::string_view first_block) {
  std::string start(first_block.substr(0, 200));
  start.erase(std::remove_if(start.begin(), start.end(), is_blank), start.end());
  return starts_with(start, R"({"runs":[)") ||
         (starts_with(start, R"({"version":)") && contains(start, R"(,"runs":[)"));
}

Jobs read_saved_summary(LineReader& lines, std::string_view first_block) {
  std::string text;
  for (auto block = first_block; !block.empty(); block = lines.next_block()) {
    text += block;
    if (text.size() > 4 * LineReader::longest_line) {
      throw BadInput(lines.name() + ": a saved summary may be at most 64 MiB");
    }
  }
  SavedSummary saved;
  const BindResult result = bind_json(text, slot_of(saved));
  if (result.kind != BindResult::Kind::done) {
    const std::string_view before = std::string_view(text).substr(0, result.offset);
    throw BadInput(fmt::format("{}:{}: {}. Save the output of 'stepmeter summary --json' again",
                               lines.name(), 1 + std::count(before.begin(), before.end(), '\n'),
                               result.cause));
  }
  if (saved.version != detail::log_version) {
    throw BadInput(fmt::format("{}: its format version is {}. Use a newer stepmeter", lines.name(),
                               saved.version));
  }
  for (Job& job : saved.runs) {
    if (!is_sound(job.summary)) throw BadInput(lines.name() + ": a count or a time is negative");
    job.source = lines.name();
  }
  return std::move(saved.runs);
}

}  // namespace stepmeter::cli
