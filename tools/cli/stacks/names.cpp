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

/// The first lambda that is no runtime's among the template arguments; empty if there is none.
std::string lambda_in(std::string_view text) {
  std::vector<std::size_t> starts{0};  // Of the argument that is open at each depth.
  for (std::size_t at = 0; at < text.size(); ++at) {
    // GCC's name for one, and Clang's.
    if (starts_with_one_of(text.substr(at), {"::{lambda", "::$_"})) {
      const std::string owner = without_types(text.substr(starts.back(), at - starts.back()));
      if (owner_of_name(owner) != CodeOwner::runtime) return owner + "::lambda";
    }
    if (contains("<({", text.substr(at, 1))) starts.push_back(at + 1);
    if (contains(">)}", text.substr(at, 1)) && starts.size() > 1) starts.pop_back();
    if (text[at] == ',') starts.back() = at + 1;
  }
  return "";
}

/// Such as `std::thread::_State_impl::_M_run`, which does nothing but call its argument.
bool only_calls(const std::string& name) {
  const std::string_view last = std::string_view(name).substr(name.rfind(':') + 1);
  return owner_of_name(name) != CodeOwner::user &&
         (contains(last, "invoke") || is_one_of(last, {"_M_run", "__thread_proxy", "callback_fn"}));
}

}  // namespace

std::string short_name(const std::string& symbol) {
  std::string plain = symbol.substr(0, symbol.find_first_of(".@", 1));
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      starts_with(plain, "_Z") ? abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  if (!demangled) return plain;
  std::string name = without_types(demangled.get());
  std::string lambda = only_calls(name) ? lambda_in(demangled.get()) : "";
  return lambda.empty() ? name : lambda;
}

CodeOwner owner_of_name(std::string_view name) {
  if (name == "_start" ||
      starts_with_one_of(name, {"std::", "__gnu_cxx::", "stepmeter::", "stepmeter_",
                                ".omp_outlined", "operator new", "operator delete", "__libc_",
                                "__gthread_", "__interceptor_", "___interceptor_",
                                "asan_thread_start", "__asan", "__tsan", "__sanitizer", "mkl_"}))
    return CodeOwner::runtime;
  return starts_with_one_of(name, {"at::", "c10::", "torch::"}) ? CodeOwner::library
                                                                : CodeOwner::user;
}

CodeOwner owner_of_file(const std::string& path) {
  const std::string file = std::filesystem::path(path).filename();
  if (!contains(file, ".so")) return starts_with(path, "[") ? CodeOwner::runtime : CodeOwner::user;
  // Less its version, as in libgomp-a34b.so.1.
  const std::string name = file.substr(0, file.find_first_of("-."));
  if (contains(name, "blas") || starts_with(path, "/usr/local/cuda") ||
      starts_with_one_of(name, {"libmkl_", "libcudnn", "libmpi", "mca_", "libhwloc", "libevent"}) ||
      is_one_of(
          name,
          {"ld",        "libc",     "libm",    "libmvec", "libpthread", "libstdc++",   "libc++",
           "libc++abi", "libgcc_s", "libgomp", "libomp",  "libiomp5",   "libblis",     "liblapack",
           "libopen",   "libpmix",  "libucp",  "libucs",  "libuct",     "libfabric",   "libcuda",
           "libcudart", "libnccl",  "libasan", "libtsan", "libubsan",   "libstepmeter"}))
    return CodeOwner::runtime;
  return starts_with_one_of(path, {"/lib", "/usr/lib"}) ||
                 is_one_of(name, {"libtorch", "libtorch_cpu", "libtorch_cuda", "libtorch_python",
                                  "libc10", "libc10_cuda"})
             ? CodeOwner::library
             : CodeOwner::user;
}

}  // namespace stepmeter::cli
