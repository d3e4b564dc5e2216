// Asks the operating system about CPUs, threads and libraries. What it cannot tell stays empty.
#pragma once

#if defined(__linux__)
#include <dlfcn.h>
#include <sched.h>
#include <sys/stat.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "stepmeter/basics/fmt.hpp"
#include "stepmeter/diagnosis/runtimes.hpp"
#include "stepmeter/system/cgroup.hpp"
#include "stepmeter/system/loaded_libraries.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

struct ThreadTime {
  int id = 0;
  std::int64_t run_ns = 0;
  std::int64_t wait_ns = 0;
};

using ThreadTimes = std::vector<ThreadTime>;

#if defined(__linux__)

STEPMETER_COLD inline std::vector<int> thread_ids() {
  std::vector<int> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end; task != end;
       task.increment(error)) {
    if (const auto id = parse_integer(task->path().filename().native()))
      ids.push_back(static_cast<int>(*id));
  }
  return ids;
}

/// The union of all threads' masks, because OpenMP may bind each thread to one CPU.
STEPMETER_COLD inline std::int64_t cpus_of_threads(const std::vector<int>& ids) {
  std::array<cpu_set_t, 8> all{};
  std::array<cpu_set_t, 8> mask{};
  for (const int id : ids) {
    if (::sched_getaffinity(id, sizeof mask, mask.data()) != 0) continue;
    CPU_OR_S(sizeof all, all.data(), all.data(), mask.data());
  }
  return CPU_COUNT_S(sizeof all, all.data());
}

/// By real path: conda's libgomp is a link to LLVM's runtime.
STEPMETER_COLD inline std::vector<std::string> loaded_runtimes() {
  std::vector<std::string> names;
  for_each_library(
      [](LoadedLibrary* library, std::size_t /*size*/, void* found) {
        if (is_runtime(library->name) || contains(library->name, "blas")) {
          append(*static_cast<std::vector<std::string>*>(found), library->name);
        }
        return 0;
      },
      &names);
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    std::array<char, PATH_MAX> real{};
    const std::string path = ::realpath(name.c_str(), real.data()) != nullptr ? real.data() : name;
    if (is_runtime(path) && !lists(paths, path)) append(paths, path);
  }
  return paths;
}

/// Calls `int function()` in a library that is loaded already.
STEPMETER_COLD inline std::optional<int> ask_library(const std::string& path,
                                                     const char* function) {
  void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return std::nullopt;
  const auto ask = reinterpret_cast<int (*)()>(::dlsym(library, function));
  const auto answer = ask != nullptr ? std::optional(ask()) : std::nullopt;
  ::dlclose(library);
  return answer;
}

STEPMETER_COLD inline std::optional<std::int64_t> pid_namespace() {
  struct stat status {};
  if (::stat("/proc/self/ns/pid", &status) != 0) return std::nullopt;
  return static_cast<std::int64_t>(status.st_ino);
}

#else

inline std::optional<std::int64_t> pid_namespace() { return std::nullopt; }
inline std::vector<int> thread_ids() { return {}; }
inline std::int64_t cpus_of_threads(const std::vector<int>& /*ids*/) {
  return std::thread::hardware_concurrency();
}
inline std::vector<std::string> loaded_runtimes() { return {}; }
inline std::optional<int> ask_library(const std::string& /*path*/, const char* /*function*/) {
  return std::nullopt;
}

#endif

/// GNU's runtime binds the main thread as it loads, before it has other threads, but remembers what
/// the process was given. No other runtime is asked: the question would start it.
STEPMETER_COLD inline std::int64_t cpus_before_binding(const std::vector<std::string>& libraries) {
  for (const std::string& path : libraries) {
    if (openmp_name(path) == "GNU") return ask_library(path, "omp_get_num_procs").value_or(0);
  }
  return 0;
}

/// Builds that obey different variables can have the same file name.
STEPMETER_COLD inline std::optional<std::string> openblas_threading(
    const std::vector<std::string>& libraries) {
  for (const std::string& path : libraries) {
    if (blas_name(path) != "OpenBLAS") continue;
    const int kind = ask_library(path, "openblas_get_parallel").value_or(-1);
    if (kind >= 0) return kind == 0 ? "serial" : kind == 1 ? "pthread" : "openmp";
  }
  return std::nullopt;
}

STEPMETER_COLD inline ThreadTimes thread_times() {
  ThreadTimes times;
  for (const int id : thread_ids()) {
    const std::string text = read_start(fmt::format("/proc/self/task/{}/schedstat", id));
    const auto fields = split(text, ' ');
    if (fields.size() < 2) continue;
    times.push_back(
        {id, parse_integer(fields[0]).value_or(0), parse_integer(fields[1]).value_or(0)});
  }
  return times;
}

/// Not ru_maxrss, which begins at the peak of the process that started this one.
STEPMETER_COLD inline std::optional<std::int64_t> peak_memory_bytes() {
  const auto kibibytes = number_after(read_start("/proc/self/status"), "\nVmHWM:");
  return kibibytes ? std::optional(*kibibytes * 1024) : std::nullopt;
}

/// The cycle counter's name if it is safe, which it is where the kernel itself keeps time by it.
STEPMETER_COLD inline const char* safe_cycle_counter() {
  [[maybe_unused]] const std::string source =
      read_start("/sys/devices/system/clocksource/clocksource0/current_clocksource");
#if defined(__GNUC__) && defined(__x86_64__)
  std::array<unsigned, 4> words{};
  __get_cpuid(0x80000007U, words.data(), &words[1], &words[2], &words[3]);
  const bool invariant = (words[3] & 0x100U) != 0;
  if (invariant && trim(source) == "tsc") return "tsc";
#elif defined(__GNUC__) && defined(__aarch64__)
  if (trim(source) == "arch_sys_counter") return "cntvct";
#endif
  return nullptr;
}

/// On x86, reading /proc/cpuinfo can take many milliseconds.
STEPMETER_COLD inline std::string cpu_model() {
#if defined(__x86_64__)
  std::array<unsigned, 13> words{};
  for (unsigned part = 0; part < 3; ++part) {
    unsigned* at = &words[std::size_t{4} * part];
    __cpuid(0x80000002U + part, at[0], at[1], at[2], at[3]);
  }
  return std::string(trim(reinterpret_cast<const char*>(words.data())));
#else
  const std::string text = read_start("/proc/cpuinfo");
  std::vector<std::string> parts;
  for (const char* key : {"model name", "CPU implementer", "CPU part"}) {
    for (const std::string_view line : split(text, '\n')) {
      if (!starts_with(line, key)) continue;
      append(parts, trim(line.substr(line.find(':') + 1)));
      break;
    }
  }
  return joined(parts, " ");
#endif
}

}  // namespace detail
STEPMETER_NAMESPACE_END
