// Ends a static meter's process in one way or another: exits METER WHEN CODE. It is built as a
// program, and as a plugin for plugin_host.cpp.
#include <malloc.h>

#include <cstdlib>
#include <stepmeter/stepmeter.hpp>
#include <string_view>
#include <thread>

namespace {

stepmeter::Meter global_meter;

stepmeter::Meter& open_meter(std::string_view kind) {
  if (kind == "global") return global_meter = stepmeter::open();
  static auto meter = stepmeter::open();
  return meter;
}

/// A handler for each meter would take 32 bytes.
bool many_meters_leave_nothing() {
  stepmeter::Options options;
  options.use_environment = false;
  options.text = "off";
  const auto heap_after = [&](int meters) {
    for (int count = 0; count < meters; ++count) stepmeter::open(options).step().end();
    return ::mallinfo2().uordblks;
  };
  const std::size_t settled = heap_after(200);
  return heap_after(1000) < settled + 16'000;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int train(char** words) {
  const std::string_view when = words[1];
  const int code = std::atoi(words[2]);
  if (when == "after_many" && !many_meters_leave_nothing()) std::abort();
  stepmeter::Meter& meter = open_meter(words[0]);
  if (when == "before") std::exit(code);
  for (int number = 1; number <= 3; ++number) {
    const auto step = meter.step(1);
    if (when == "inside" && number == 3) std::exit(code);
  }
  if (when == "between") std::exit(code);
  if (when == "thread") std::thread([code] { std::exit(code); }).join();
  if (when == "finished") meter.finish();
  return code;
}

int main(int /*argc*/, char** argv) { return train(argv + 1); }
