#include "process/given_files.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "stepmeter/system/environment.hpp"

namespace stepmeter::cli {
namespace {

/// A path may hold any of these characters, so the parts at every stage are kept.
std::set<std::string_view> parts_of_words(const Strings& words) {
  std::set<std::string_view> parts(words.begin(), words.end());
  for (const char separator : std::string_view("'\"\n;|&<>()` \t=,:@[]{}")) {
    for (const std::string_view part : std::set(parts)) {
      const std::vector<std::string_view> smaller = split(part, separator);
      parts.insert(smaller.begin(), smaller.end());
      parts.insert(part.substr(part.find(separator) + 1));
    }
  }
  for (const std::string_view part : std::set(parts)) {
    if (part.size() > 2 && part[0] == '-' && part[1] != '-') parts.insert(part.substr(2));
  }
  return parts;
}

}  // namespace

std::string find_program(const std::string& name) {
  const std::string folders =
      contains(name, "/") ? "" : detail::Environment::of_process().get("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent) && ::access(path.c_str(), X_OK) == 0)
      return path.string();
  }
  return "";
}

Strings files_given_to(const Strings& words) {
  Strings files;
  for (const std::string_view part : parts_of_words(words)) {
    for (const std::string& path : {std::string(part), find_program(std::string(part))}) {
      std::error_code absent;
      if (std::filesystem::is_regular_file(path, absent)) files.push_back(path);
    }
  }
  if (const char* log = std::getenv("STEPMETER_LOG")) files.emplace_back(log);
  files.emplace_back("-");
  return files;
}

}  // namespace stepmeter::cli
