// Notices that cudaDeviceReset has destroyed a context, and all events with it.
#pragma once

#if __has_include(<dlfcn.h>)
#include <dlfcn.h>
#endif

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Remembers a context's id, which no later one has. It asks the driver that the program has
/// loaded, so there is nothing to link. A driver before CUDA 12 cannot tell, and no reset is seen.
class CudaContext {
 public:
  static CudaContext current() noexcept {
    CudaContext context;
#if __has_include(<dlfcn.h>)
    static void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (driver == nullptr) return context;
    const auto get_current = reinterpret_cast<int (*)(void**)>(::dlsym(driver, "cuCtxGetCurrent"));
    const auto get_id = reinterpret_cast<GetId>(::dlsym(driver, "cuCtxGetId"));
    if (get_current != nullptr && get_id != nullptr && get_current(&context.handle_) == 0 &&
        get_id(context.handle_, &context.id_) == 0) {
      context.get_id_ = get_id;
    }
#endif
    return context;
  }

  [[nodiscard]] bool was_reset() const noexcept {
    unsigned long long id = 0;
    return get_id_ != nullptr && (get_id_(handle_, &id) != 0 || id != id_);
  }

 private:
  using GetId = int (*)(void* context, unsigned long long* id);

  GetId get_id_ = nullptr;
  void* handle_ = nullptr;
  unsigned long long id_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
