// Five steps, each with a tiny span and a long read. On a runtime that submits lazily, a span whose
// last marker is not flushed lasts until the next step.
#define CL_TARGET_OPENCL_VERSION 120
#include <stepmeter/device/opencl.hpp>
#include <stepmeter/stepmeter.hpp>
#include <thread>

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) return 1;
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue =
      clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), nullptr, nullptr);

  stepmeter::Options options;
  options.warmup_steps = 0;
  options.device_events = stepmeter::opencl_events();
  auto meter = stepmeter::open(options);
  for (int batch = 0; batch < 5; ++batch) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const auto step = meter.step(1);
    const auto span = meter.span("copy", queue);
    clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof batch, &batch, 0, nullptr, nullptr);
  }
}
