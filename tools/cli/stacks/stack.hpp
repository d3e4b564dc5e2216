// A thread's stack, and the functions in it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vocabulary.hpp"

namespace stepmeter::cli {

class CodeFile;

enum class CodeOwner {
  user,
  library,  ///< One that is packaged, such as XGBoost or LibTorch.
  runtime   ///< Of C, C++, OpenMP, BLAS, MPI or CUDA, or stepmeter itself.
};

/// While a program runs, only `file` is known. The rest is filled in when its functions are named.
struct Function {
  std::string name;  ///< Empty if it has no symbol.
  CodeOwner owner = CodeOwner::runtime;
  std::string file_name = {};
  std::uint64_t code = 0;    ///< A hash of its machine code, unless it is a runtime's.
  CodeFile* file = nullptr;  ///< Null for code that is in no file.

  [[nodiscard]] const std::string& label() const { return name.empty() ? file_name : name; }
};

struct Frame {
  const Function* function = nullptr;
  /// In its file: within the instruction that runs, or that made the call.
  std::uint64_t address = 0;
};

/// Innermost first, and never empty.
using Stack = std::vector<Frame>;

/// Code that was made at run time.
inline const Function unknown_code{"", CodeOwner::runtime, "(unknown code)"};
/// The outermost frame of a stack that could not be followed to its end.
inline const Function unknown_callers{"", CodeOwner::runtime, "(callers unknown)"};

/// Such as `forward → cblas_sgemm`.
inline std::string with_callee(const std::string& name, const std::string& callee) {
  return callee.empty() ? name : name + " → " + callee;
}

}  // namespace stepmeter::cli
