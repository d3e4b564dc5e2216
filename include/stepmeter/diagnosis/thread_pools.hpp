// Which variable sizes each pool of threads in a process.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/runtimes.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

struct ThreadPool {
  std::string variable;   ///< That it obeys; if none is set, the one to set.
  std::int64_t size = 0;  ///< 0 if none is set.
  bool of_tensorflow = false;
};

STEPMETER_COLD inline bool loads(const Context& context, std::string_view part_of_path) {
  return contains(joined(context.libraries), part_of_path);
}

/// The first of the variables that is set counts, or else the last. Of nested teams, as in `4,2`,
/// the outermost counts.
STEPMETER_COLD inline ThreadPool pool_sized_by(const Context& context,
                                               std::initializer_list<const char*> variables) {
  ThreadPool pool;
  for (const char* variable : variables) {
    pool.variable = variable;
    const auto found = context.environment.find(variable);
    if (found != context.environment.end())
      pool.size = parse_integer(split(found->second, ',').front(), 1).value_or(0);
    if (pool.size > 0) break;
  }
  return pool;
}

/// Where OpenBLAS was not asked, Debian's folder names tell.
STEPMETER_COLD inline bool openblas_is(const Context& context, const std::string& threading) {
  return context.openblas_threading ? *context.openblas_threading == threading
                                    : loads(context, "openblas-" + threading);
}

/// Those of the runtimes that are loaded.
STEPMETER_COLD inline std::vector<ThreadPool> thread_pools(const Context& context) {
  constexpr const char* openmp = "OMP_NUM_THREADS";
  const bool has_openblas = lists(context.blas, "OpenBLAS") && !openblas_is(context, "serial");
  const bool openblas_uses_openmp = has_openblas && openblas_is(context, "openmp");
  std::vector<ThreadPool> pools;
  if (!context.openmp.empty() || openblas_uses_openmp)
    pools.push_back(pool_sized_by(context, {openmp}));
  if (lists(context.blas, "MKL") && !loads(context, "libmkl_sequential"))
    pools.push_back(pool_sized_by(context, {"MKL_NUM_THREADS", openmp}));
  if (has_openblas && !openblas_uses_openmp)
    pools.push_back(pool_sized_by(context, {"OPENBLAS_NUM_THREADS", openmp}));
  if (!loads(context, "/libtensorflow")) return pools;
  // DeePMD-kit reads the first of each pair, and passes it on to TensorFlow.
  for (ThreadPool pool :
       {pool_sized_by(context, {"TF_INTRA_OP_PARALLELISM_THREADS", "TF_NUM_INTRAOP_THREADS"}),
        pool_sized_by(context, {"TF_INTER_OP_PARALLELISM_THREADS", "TF_NUM_INTEROP_THREADS"})}) {
    pool.of_tensorflow = true;
    pools.push_back(std::move(pool));
  }
  return pools;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
