// Times spans with CUDA events. Opt-in: include it, and link the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stepmeter/api/extensions.hpp"
#include "stepmeter/device/cuda_context.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Clears an error that our calls leave, unless the program has one that it has not read. A call
/// that succeeds leaves that as it is.
class CudaErrorKept {
 public:
  CudaErrorKept() = default;
  CudaErrorKept(const CudaErrorKept&) = delete;
  CudaErrorKept& operator=(const CudaErrorKept&) = delete;
  ~CudaErrorKept() {
    if (clean_) cudaGetLastError();
  }

  [[nodiscard]] bool clean() const noexcept { return clean_; }

 private:
  bool clean_ = cudaPeekAtLastError() == cudaSuccess;
};

/// While it lives, our calls cannot spoil a graph capture. It may create a context.
class CudaCalls {
 public:
  CudaCalls() noexcept { cudaThreadExchangeStreamCaptureMode(&mode_); }
  CudaCalls(const CudaCalls&) = delete;
  CudaCalls& operator=(const CudaCalls&) = delete;
  ~CudaCalls() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Owns two events for each slot, made at first use, and one from which times are taken. A call
/// that failed would replace the program's unread error, so while there is one it makes none.
class CudaEvents final : public DeviceEvents {
 public:
  /// It creates no context, because the program may not have chosen its device yet.
  std::string start(std::size_t slots, ByName<std::string>& description) override {
    const CudaErrorKept kept;
    int device = 0;
    int driver = 0;
    cudaDeviceProp properties{};
    cudaError_t error = cudaGetDevice(&device);
    if (error == cudaSuccess) error = cudaGetDeviceProperties(&properties, device);
    if (error == cudaSuccess) error = cudaDriverGetVersion(&driver);
    if (error != cudaSuccess)
      return std::string("CUDA is not usable: ") + cudaGetErrorString(error);
    description["model"] = properties.name;
    description["driver"] =
        "CUDA " + std::to_string(driver / 1000) + '.' + std::to_string(driver % 1000 / 10);
    description["memory"] = std::to_string(properties.totalGlobalMem >> 20U) + " MiB";
    events_.resize(2 * slots);
    return {};
  }

  bool begin(std::size_t slot, void* stream) override { return record(events_[2 * slot], stream); }
  bool end(std::size_t slot, void* stream, void* /*event*/) override {
    return record(events_[2 * slot + 1], stream);
  }

  Times read(std::size_t slot, bool wait) override {
    forget_dead_events();
    cudaEvent_t& begin = events_[2 * slot];
    cudaEvent_t end = events_[2 * slot + 1];
    if (begin == nullptr || end == nullptr) return {Times::State::lost};
    const CudaErrorKept kept;
    if (!kept.clean()) return {};
    const CudaCalls calls;
    const cudaError_t status = wait ? cudaEventSynchronize(end) : cudaEventQuery(end);
    if (status == cudaErrorNotReady) return {};
    const auto length_ns = status == cudaSuccess ? between(begin, end) : std::nullopt;
    const auto since_anchor_ns =
        anchor_ != nullptr && length_ns ? between(anchor_, begin) : std::int64_t{0};
    if (!length_ns || !since_anchor_ns) return {Times::State::lost};
    const std::int64_t begin_ns = anchor_ns_ + *since_anchor_ns;
    // Elapsed times are float milliseconds, which grow coarse far from the anchor.
    if (anchor_ == nullptr || *since_anchor_ns > 1'000'000'000) {
      std::swap(anchor_, begin);
      anchor_ns_ = begin_ns;
    }
    return {Times::State::done, begin_ns, begin_ns + *length_ns};
  }

  /// Only this destroys events. By the time of a destructor, the device may have been reset.
  void stop() override {
    forget_dead_events();
    std::vector<cudaEvent_t> events = std::exchange(events_, {});
    events.push_back(std::exchange(anchor_, nullptr));
    context_ = {};
    if (!std::exchange(device_, std::nullopt)) return;
    const CudaErrorKept kept;
    if (!kept.clean()) return;
    const CudaCalls calls;
    for (cudaEvent_t event : events) {
      if (event != nullptr) cudaEventDestroy(event);
    }
  }

 private:
  void forget_dead_events() noexcept {
    if (!context_.was_reset()) return;
    events_.assign(events_.size(), nullptr);
    anchor_ = nullptr;
    device_.reset();
    context_ = {};
  }

  static std::optional<std::int64_t> between(cudaEvent_t first, cudaEvent_t second) noexcept {
    float milliseconds = 0;
    if (cudaEventElapsedTime(&milliseconds, first, second) != cudaSuccess) return std::nullopt;
    return std::llround(static_cast<double>(milliseconds) * 1e6);
  }

  /// An event and its stream share a device, so only the device of the first span is timed.
  bool record(cudaEvent_t& event, void* handle) noexcept {
    forget_dead_events();
    const CudaErrorKept kept;
    if (!kept.clean()) return false;
    const CudaCalls calls;
    auto* stream = static_cast<cudaStream_t>(handle);
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    int device = 0;
    if (cudaGetDevice(&device) != cudaSuccess || device != device_.value_or(device) ||
        cudaStreamIsCapturing(stream, &capture) != cudaSuccess ||
        capture != cudaStreamCaptureStatusNone) {
      return false;
    }
    if (event == nullptr && cudaEventCreate(&event) != cudaSuccess) return false;
    if (!std::exchange(device_, device)) context_ = CudaContext::current();
    return cudaEventRecord(event, stream) == cudaSuccess;
  }

  std::vector<cudaEvent_t> events_;
  cudaEvent_t anchor_ = nullptr;
  std::int64_t anchor_ns_ = 0;
  std::optional<int> device_;  ///< Set while there are events.
  CudaContext context_;
};

}  // namespace detail

/// For `Options::device_events`. The log describes the device that is chosen at `open`.
inline std::shared_ptr<DeviceEvents> cuda_events() {
  return std::make_shared<detail::CudaEvents>();
}

STEPMETER_NAMESPACE_END
