#include "stacks/names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "vocabulary.hpp"

namespace stepmeter::cli {
namespace {

bool starts_with_one_of(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return starts_with(text, start); });
}

/// The length of an operator's name at the start of `text`; 0 if there is none.
std::size_t operator_length(std::string_view text) {
  constexpr std::string_view word = "operator";
  if (!starts_with(text, word)) return 0;
  if (starts_with_one_of(text.substr(word.size()), {"()", "[]"})) return word.size() + 2;
  return std::min(text.find_first_not_of("<>=!+-*/%&|^~,", word.size()), text.size());
}

bool ends_with_operator(std::string_view name) {
  constexpr std::string_view word = "operator";
  return name.size() >= word.size() && name.substr(name.size() - word.size()) == word;
}

/// Drops all that is in brackets. Of the words that are left, the last is the name.
std::string without_types(std::string_view text) {
  std::string name;
  int depth = 0;
  bool after_brackets = false;
  while (!text.empty()) {
    std::size_t length = std::max<std::size_t>(operator_length(text), 1);
    if (length > 1) {
      if (depth == 0) name += text.substr(0, length);
    } else if (starts_with(text, "(anonymous namespace)::")) {
      length = text.find(':') + 2;
    } else if (starts_with(text, "->")) {
      length = 2;
    } else if (contains("<([{", text.substr(0, 1))) {
      if (depth++ == 0 && starts_with(text, "{lambda")) name += "lambda";
    } else if (contains(">)]}", text.substr(0, 1))) {
      depth = std::max(depth - 1, 0);
    } else if (starts_with(text, " const") && depth == 0 && after_brackets) {
      length = std::string_view(" const").size();
    } else if (depth == 0 && text[0] == ' ' && !starts_with_one_of(text, {" &", " <", " ["}) &&
               !ends_with_operator(name)) {
      name.clear();
    } else if (depth == 0 && text[0] != '&' && (text[0] != ' ' || ends_with_operator(name))) {
      name += text[0];
    }
    after_brackets = text[0] == ')';
    text.remove_prefix(length);
  }
  constexpr std::string_view call = "lambda::operator()";
  for (auto at = name.find(call); at != std::string::npos; at = name.find(call))
    name.replace(at, call.size(), "lambda");
  return name;
}

}  // namespace

std::string short_name(const std::string& symbol) {
  std::string plain = symbol.substr(0, symbol.find_first_of(".@", 1));
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      starts_with(plain, "_Z") ? abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  return demangled ? without_types(demangled.get()) : plain;
}

bool is_foreign_name(std::string_view name) {
  return name == "_start" ||
         starts_with_one_of(
             name, {"std::", "__gnu_cxx::", "stepmeter::", "stepmeter_", ".omp_outlined",
                    "operator new", "operator delete", "__libc_", "__gthread_", "__interceptor_",
                    "___interceptor_", "asan_thread_start", "__asan", "__sanitizer"});
}

bool is_system_library(const std::string& path) {
  const std::string file = std::filesystem::path(path).filename();
  // Less its version, as in libgomp-a34b.so.1.
  const std::string name = file.substr(0, file.find_first_of("-."));
  return starts_with(path, "[") ||
         (contains(file, ".so") &&
          (starts_with_one_of(path, {"/lib", "/usr/lib", "/usr/local/cuda"}) ||
           starts_with_one_of(name, {"libopenblas", "libmkl_", "libcudnn_"}) ||
           is_one_of(name, {"ld",           "libc",          "libm",     "libstdc++",  "libc++",
                            "libc++abi",    "libgcc_s",      "libgomp",  "libomp",     "libiomp5",
                            "libblas",      "libmpi",        "libopen",  "libcuda",    "libcudart",
                            "libcublas",    "libcublasLt",   "libcudnn", "libnccl",    "libtorch",
                            "libtorch_cpu", "libtorch_cuda", "libc10",   "libc10_cuda"})));
}

}  // namespace stepmeter::cli
