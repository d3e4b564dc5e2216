#include <map>
#include <random>
#include <stepmeter/engine/coverage.hpp>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

/// In-order streams that run on a ManualClock, a million seconds ahead of the host's.
struct FakeDevice : stepmeter::DeviceEvents {
  explicit FakeDevice(stepmeter::ManualClock& host) : clock(host) {}

  std::string start(std::size_t /*slots*/, stepmeter::ByName<std::string>& description) override {
    description["model"] = "fake";
    return problem;
  }
  bool begin(std::size_t slot, void* stream) override {
    slots[slot].first = launch(stream, 0s);
    return true;
  }
  bool end(std::size_t slot, void* stream, void* /*event*/) override {
    slots[slot].second = launch(stream, 0s);
    return true;
  }
  Times read(std::size_t slot, bool wait) override {
    const auto [begin, end] = slots.at(slot);
    if (wait) clock.advance(end - clock.now()), ++waits;
    if (clock.now() < end) return {};
    return {Times::State::done, (begin + 1'000'000s).count(), (end + 1'000'000s).count()};
  }

  Duration launch(void* stream, Duration work) {
    return free_at[stream] = std::max(free_at[stream], clock.now()) + work;
  }

  stepmeter::ManualClock& clock;
  std::map<void*, Duration> free_at;
  std::map<std::size_t, std::pair<Duration, Duration>> slots;
  std::string problem;
  int waits = 0;
};

struct SpanRig : Rig {
  SpanRig() { options.device_events = device; }

  void launch(const char* name, void* stream, Duration work, Duration enqueue = 0s) {
    const auto span = meter.span(name, stream);
    device->launch(stream, work);
    wait(enqueue);
  }

  std::shared_ptr<FakeDevice> device = std::make_shared<FakeDevice>(clock);
  char first = 0;  // Their addresses are the streams.
  char second = 0;
};

}  // namespace

TEST_CASE("spans give device time, busy streams, idle share and overlap") {
  SpanRig rig;
  rig.open();
  for (int taken = 0; taken < 10; ++taken) {
    const auto step = rig.meter.step(1);
    const auto outer = rig.meter.span("layer", &rig.first);
    rig.launch("compute", &rig.first, 60ms, 40ms);
    rig.launch("copy", &rig.second, 30ms);
    rig.wait(60ms);
  }
  CHECK(rig.device->waits == 0);
  const stepmeter::Summary summary = rig.finish();
  const stepmeter::DeviceTimes& device = summary.device.value();
  CHECK(device.spans.at("compute").ns == 600 * ms);
  CHECK(device.spans.at("compute").enqueue_ns == 400 * ms);
  CHECK(device.stream_ns ==
        std::vector<std::int64_t>{1000 * ms, 300 * ms});  // `layer` spans the step.
  CHECK(device.overlap_ns == 300 * ms);
  CHECK(device.overlap_is_upper_bound);
  CHECK(device.idle_share == 0.0);
  CHECK(summary.findings.empty());
  CHECK(rig.seen->run.context.device.at("model") == "fake");
}

TEST_CASE(
    "a late span goes to its own step's stage, and those of pauses and aborted steps nowhere") {
  SpanRig rig;
  rig.options.warmup_steps = 1;
  rig.options.profile = "2:3";
  rig.open();
  for (const Duration work : {500ms, 70ms, 3ms, 20ms, 4ms}) {
    auto step = rig.meter.step(1);
    rig.launch("work", &rig.first, work, 10ms);
    if (work == 20ms) step.discard();
    const auto pause = rig.meter.pause("eval");
    rig.launch("eval", &rig.first, 1ms);
  }
  const stepmeter::DeviceTimes device = rig.finish().device.value();
  CHECK(device.spans.size() == 1);
  CHECK(device.spans.at("work").ns == 7 * ms);
  CHECK(device.idle_share == 0.65);
}

TEST_CASE("a full pool drops spans and counts them, and never waits") {
  SpanRig rig;
  rig.open();
  for (int taken = 0; taken < 1100; ++taken) {
    const auto step = rig.meter.step(1);
    rig.launch("work", &rig.first, 1h, 1ms);
  }
  CHECK(rig.clock.now() == 1100ms);
  const stepmeter::DeviceTimes device = rig.finish().device.value();
  CHECK(device.dropped == 76);
  CHECK(device.spans.at("work").count == 1024);
  CHECK(!device.idle_share);
}

TEST_CASE("short spans on streams that take turns get both findings") {
  SpanRig rig;
  rig.open();
  for (int taken = 0; taken < 10; ++taken) {
    const auto step = rig.meter.step(1);
    for (char* stream : {&rig.first, &rig.second}) rig.launch("map", stream, 2us, 10us);
  }
  const std::vector<stepmeter::Finding> findings = rig.finish().findings;
  REQUIRE(findings.size() == 2);
  CHECK(findings[0].id == "workload_too_small");
  CHECK(findings[1].id == "no_overlap");
}

TEST_CASE("a back end that cannot start warns once, and host timing goes on") {
  SpanRig rig;
  rig.device->problem = "no driver";
  rig.open();
  {
    const auto step = rig.meter.step(10);
    rig.launch("work", &rig.first, 1s, 100ms);
  }
  const stepmeter::Summary summary = rig.finish();
  CHECK(summary.ips == 100.0);
  CHECK(!summary.device);
  CHECK(summary.findings.size() == 1);
}

TEST_CASE("the union of stretches that arrive nearly in order is exact") {
  std::mt19937 random(5);
  std::vector<bool> covered(101'000);
  stepmeter::detail::Coverage coverage(64);
  for (std::int64_t start = 0; start < 100'000; start += 10) {
    const auto begin = start + static_cast<std::int64_t>(random() % 300);
    const auto end = begin + static_cast<std::int64_t>(random() % 15);
    coverage.add(begin, end);
    std::fill(covered.begin() + begin, covered.begin() + end, true);
  }
  CHECK(coverage.total_ns() == std::count(covered.begin(), covered.end(), true));
}

TEST_CASE("a profiled step's span is traced on its stream's track, in the host's time") {
  const Folder folder;
  SpanRig rig;
  rig.options.profile = "1:2";
  rig.options.trace_path = folder / "trace";
  rig.open();
  rig.wait(3ms);
  {
    const auto step = rig.meter.step(1);
    rig.launch("work", &rig.first, 50ms, 1ms);
  }
  rig.finish();
  const Json events = Json::parse(read_file(folder / "trace")).at("traceEvents");
  CHECK(events.back().at("dur") == 50'000);
  CHECK(events.back().at("tid") == 3);
  CHECK(events.back().at("ts") == events.at(5).at("ts"));  // The step's.
}
