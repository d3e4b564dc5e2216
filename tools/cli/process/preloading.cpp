#include "process/preloading.hpp"

#include <filesystem>

#include "process/processes.hpp"
#include "stepmeter/system/environment.hpp"

namespace stepmeter::cli {
namespace {

std::filesystem::path library_path() {
  return std::filesystem::path(own_program()).parent_path().parent_path() /
         "lib/stepmeter/libstepmeter-preload.so";
}

void add_to_list(Invocation& invocation, const std::string& name, const std::string& entry) {
  auto& list = invocation.variables.try_emplace(name, detail::Environment::of_process().get(name))
                   .first->second;
  if (contains(list.value_or(""), entry)) return;
  list = list.value_or("").empty() ? entry : *list + ':' + entry;
}

}  // namespace

std::string why_no_preloading() {
  const std::string path = library_path();
  if (std::error_code absent; !std::filesystem::exists(path, absent))
    return fmt::format("'{}' is missing. Install stepmeter again, with its lib folder", path);
  return contains(path, ":")
             ? fmt::format("no program can load '{}'. Install stepmeter in a path with no colon",
                           path)
             : "";
}

Invocation preloading(Invocation invocation) {
  const std::filesystem::path path = library_path();
  // The loader splits LD_PRELOAD at blanks too.
  const bool has_blank = contains(path.string(), " ");
  if (has_blank) add_to_list(invocation, "LD_LIBRARY_PATH", path.parent_path());
  add_to_list(invocation, "LD_PRELOAD", has_blank ? path.filename() : path);
  // AddressSanitizer would refuse to come second.
  add_to_list(invocation, "ASAN_OPTIONS", "verify_asan_link_order=0");
  return invocation;
}

}  // namespace stepmeter::cli
