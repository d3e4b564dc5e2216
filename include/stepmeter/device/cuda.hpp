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

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Keeps our calls from the program's sight: they cannot spoil a graph capture, and leave no error.
/// An error of the program's own could not be put back, so while there is one we make no calls.
class CudaCalls {
 public:
  CudaCalls() noexcept : allowed_(cudaPeekAtLastError() == cudaSuccess) {
    if (allowed_) cudaThreadExchangeStreamCaptureMode(&mode_);
  }
  CudaCalls(const CudaCalls&) = delete;
  CudaCalls& operator=(const CudaCalls&) = delete;
  ~CudaCalls() {
    if (!allowed_) return;
    cudaThreadExchangeStreamCaptureMode(&mode_);
    cudaGetLastError();
  }

  explicit operator bool() const noexcept { return allowed_; }

 private:
  bool allowed_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

class CudaEvents final : public DeviceEvents {
 public:
  CudaEvents() = default;
  CudaEvents(const CudaEvents&) = delete;
  CudaEvents& operator=(const CudaEvents&) = delete;

  ~CudaEvents() override {
    const CudaCalls calls;
    if (!calls) return;
    events_.push_back(anchor_);
    for (cudaEvent_t event : events_) {
      if (event != nullptr) cudaEventDestroy(event);
    }
  }

  /// It creates no context, because the program may not have chosen its device yet.
  std::string start(std::size_t slots, ByName<std::string>& description) override {
    const CudaCalls calls;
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
    const CudaCalls calls;
    if (!calls) return {};
    cudaEvent_t& begin = events_[2 * slot];
    cudaEvent_t end = events_[2 * slot + 1];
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

 private:
  static std::optional<std::int64_t> between(cudaEvent_t first, cudaEvent_t second) noexcept {
    float milliseconds = 0;
    if (cudaEventElapsedTime(&milliseconds, first, second) != cudaSuccess) return std::nullopt;
    return std::llround(static_cast<double>(milliseconds) * 1e6);
  }

  /// An event and its stream share a device, so only the device of the first span is timed.
  bool record(cudaEvent_t& event, void* handle) noexcept {
    const CudaCalls calls;
    auto* stream = static_cast<cudaStream_t>(handle);
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    int device = 0;
    if (!calls || cudaGetDevice(&device) != cudaSuccess || device != device_.value_or(device) ||
        cudaStreamIsCapturing(stream, &capture) != cudaSuccess ||
        capture != cudaStreamCaptureStatusNone) {
      return false;
    }
    device_ = device;
    return (event != nullptr || cudaEventCreate(&event) == cudaSuccess) &&
           cudaEventRecord(event, stream) == cudaSuccess;
  }

  std::vector<cudaEvent_t> events_;  ///< Two for each slot, made at first use.
  cudaEvent_t anchor_ = nullptr;
  std::int64_t anchor_ns_ = 0;
  std::optional<int> device_;
};

}  // namespace detail

/// For `Options::device_events`. Choose the device before `open`.
inline std::shared_ptr<DeviceEvents> cuda_events() {
  return std::make_shared<detail::CudaEvents>();
}

STEPMETER_NAMESPACE_END
