// Sends a window's ranges to NVTX, in the domain `stepmeter`.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <cstdint>

#include "stepmeter/api/extensions.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Nsight Systems starts a capture only on a registered string. Users' names are not registered,
/// so a phase called `window` cannot start or stop one. The domain is never destroyed, because
/// other meters share it.
class NvtxProfiler final : public Profiler {
 public:
  void push(const Range& range) override {
    nvtxEventAttributes_t event{};
    event.version = NVTX_VERSION;
    event.size = sizeof event;
    if (range.kind == Range::Kind::window) {
      event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
      event.message.registered = window_;
    } else {
      event.messageType = NVTX_MESSAGE_TYPE_ASCII;
      event.message.ascii = range.name.data();
    }
    if (range.kind == Range::Kind::reader || range.kind == Range::Kind::step) {
      event.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
      event.payload.ullValue = static_cast<std::uint64_t>(range.step);
    }
    nvtxDomainRangePushEx(domain_, &event);  // Under nsys a good push returns -1.
  }

  void pop(const Range& /*range*/) override { nvtxDomainRangePop(domain_); }

 private:
  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("stepmeter");
  nvtxStringHandle_t window_ = nvtxDomainRegisterStringA(domain_, "window");
};

}  // namespace detail
STEPMETER_NAMESPACE_END
