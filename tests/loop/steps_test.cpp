// `meter.steps(range)`.
#include <array>
#include <memory>
#include <stdexcept>

#include "support/rig.hpp"

using namespace test;

namespace {

/// A generator whose end has a type of its own. Each of its calls takes a time of its own, and it
/// makes batches that can be neither copied nor moved.
struct Generator {
  struct Batch {
    explicit Batch(Rig& owner) : rig(owner) { rig.wait(4ms); }
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() { rig.wait(8ms); }

    Rig& rig;
  };

  struct End {};

  struct Position {
    Batch operator*() const { return Batch(owner->rig); }
    void operator++() const { ++owner->advanced, owner->rig.wait(2ms); }
    bool operator!=(End /*end*/) const { return owner->advanced < owner->size; }

    Generator* owner;
  };

  Rig& rig;
  int size;
  int begun = 0;
  int advanced = 0;
};

Generator::Position begin(Generator& generator) {
  ++generator.begun;
  generator.rig.wait(1ms);
  return {&generator};
}

Generator::End end(Generator& /*generator*/) { return {}; }

int turns_of(stepmeter::Meter& meter, std::size_t batches) {
  int turns = 0;
  for (auto&& [step, batch] : meter.steps(std::vector<int>(batches, 1))) turns += batch;
  return turns;
}

}  // namespace

TEST_CASE_FIXTURE(Rig, "steps: all that the range does is the read, and the body is the rest") {
  open();
  for (auto&& [step, batch] : meter.steps(Generator{*this, 3})) {
    step.add(10);
    batch.rig.wait(100ms);
  }
  const stepmeter::Summary summary = finish();
  CHECK(summary.steps == 3);
  CHECK(summary.samples == 30);
  CHECK(summary.reader_ns == (1 + 4 + 2 * (8 + 2 + 4)) * ms);
  CHECK(summary.batch_ns == (33 + 300) * ms);
  CHECK(summary.time_ns.outside == (8 + 2) * ms);
}

TEST_CASE_FIXTURE(Rig, "steps: an evaluation between two ranges is outside the steps") {
  options.warmup_steps = 10;
  open();
  const std::vector<int> loader(100, 32);
  bool names_epochs = false;
  bool breaks = false;
  SUBCASE("as in the README") {}
  SUBCASE("with epoch()") { names_epochs = true; }
  SUBCASE("left by break") { breaks = true; }
  for (int epoch = 1; epoch <= 5; ++epoch) {
    if (names_epochs) meter.epoch(epoch);
    for (auto&& [step, batch] : meter.steps(loader)) {
      step.add(batch);
      wait(10ms);
      if (breaks && step.number() % 50 == 0) break;
    }
    wait(800ms);
  }
  const stepmeter::Summary summary = finish();
  CHECK(summary.ips == 3200);
  CHECK(summary.reader_ns == 0);
  CHECK(summary.time_ns.outside == 4000 * ms);
}

TEST_CASE_FIXTURE(Rig, "steps: beginning a range is a read, and so is a reading between two") {
  open();
  for (int shard = 1; shard <= 3; ++shard) {
    for (auto&& [step, batch] : meter.steps(Generator{*this, 1})) wait(100ms);
    wait(1s);
    const auto reading = meter.reading();
    wait(20ms);
    meter.epoch(shard);
    meter.reading().end();
    const auto pause = meter.pause("eval");
    wait(5s);
  }
  const stepmeter::Summary summary = finish();
  CHECK(summary.reader_ns == (3 * (1 + 4) + 2 * 20) * ms);
  CHECK(summary.batch_ns == (55 + 300) * ms);
  CHECK(summary.time_ns.outside == (3 * (8 + 2 + 1000) + 20) * ms);
}

TEST_CASE_FIXTURE(Rig, "steps: a reading that is still open ends where the next range begins") {
  open();
  turns_of(meter, 1);
  wait(1s);
  auto reading = meter.reading();
  wait(20ms);
  for (auto&& [step, batch] : meter.steps(std::array{1, 1})) wait(100ms);
  wait(1s);
  reading.end();
  turns_of(meter, 1);
  const stepmeter::Summary summary = finish();
  CHECK(summary.reader_ns == 20 * ms);
  CHECK(summary.time_ns.outside == 2000 * ms);
}

TEST_CASE_FIXTURE(Rig, "steps: a step that follows a range, in no range, has its read as ever") {
  open();
  turns_of(meter, 2);
  step(1, 100ms, 30ms);
  wait(40ms);
  turns_of(meter, 1);
  CHECK(finish().reader_ns == 70 * ms);
}

TEST_CASE_FIXTURE(Rig, "steps: the device is waited for where a range ends") {
  Duration queued = 0s;
  options.sync = [&] { wait(std::exchange(queued, 0s)); };
  open();
  for (int epoch = 1; epoch <= 2; ++epoch) {
    for (auto&& [step, batch] : meter.steps(std::vector<int>(15))) queued += 10ms;
    wait(800ms);
    queued = 0s;
  }
  CHECK(finish().batch_ns == 300 * ms);
}

TEST_CASE_FIXTURE(Rig, "steps: a sink hears of a range's end, once after each record") {
  struct Listener : stepmeter::Sink {
    void on_pause(const stepmeter::PauseStart& pause) override {
      heard += pause.name + ' ' + std::to_string(pause.step) + ';';
    }
    std::string heard;
  };
  const auto listener = std::make_shared<Listener>();
  options.sinks.push_back(listener);
  open();
  for (int range = 0; range < 6; ++range) turns_of(meter, 4);
  CHECK(listener->heard == "outside 5;outside 13;outside 21;");
}

TEST_CASE_FIXTURE(Rig, "steps: a batch is the container's own element") {
  open();
  std::array<int, 2> numbers{1, 2};
  for (auto&& [step, batch] : meter.steps(numbers)) batch *= 10;
  CHECK(numbers == std::array{10, 20});
  const int constants[] = {5, 6};  // NOLINT(modernize-avoid-c-arrays)
  for (auto [step, batch] : meter.steps(constants)) CHECK(&batch == &constants[step.number() - 3]);

  std::vector<std::unique_ptr<int>> owned(1);
  const std::unique_ptr<int>* element = owned.data();
  const std::size_t before = allocations();
  const std::unique_ptr<int>* given = nullptr;
  for (auto&& [step, batch] : meter.steps(std::move(owned))) given = &batch;
  CHECK(allocations() == before);
  CHECK(given == element);
  CHECK(finish().steps == 5);
}

TEST_CASE_FIXTURE(Rig, "steps: break completes the step, and an exception aborts it") {
  open();
  Generator generator{*this, 9};
  for (auto&& [step, batch] : meter.steps(generator)) {
    if (step.number() == 2) break;
  }
  CHECK(generator.advanced == 1);
  const auto fail = [&] {
    for (auto&& [step, batch] : meter.steps(generator)) {
      if (step.number() == 4) throw std::runtime_error("out of memory");
    }
  };
  CHECK_THROWS(fail());
  meter = {};
  CHECK(seen->summaries.at(0).steps == 3);
  CHECK(seen->summaries.at(0).aborted_steps == 1);
  CHECK(seen->summaries.at(0).status == stepmeter::Status::failed);
}

TEST_CASE("steps: the loop ends with the last step, and reads no further batch") {
  for (const bool enabled : {true, false}) {
    Rig rig;
    rig.options.enabled = enabled;
    rig.options.max_steps = 3;
    rig.open();
    Generator generator{rig, 9};
    std::int64_t last = 0;
    for (int epoch = 0; epoch < 2; ++epoch) {
      for (auto&& [step, batch] : rig.meter.steps(generator)) last = step.number();
    }
    CHECK(last == 3);
    CHECK(generator.begun == 1);
    CHECK(generator.advanced == 2);

    auto pause = rig.meter.pause("eval");
    CHECK(turns_of(rig.meter, 5) == 5);
    pause.end();
    CHECK(turns_of(rig.meter, 5) == 0);
    rig.meter.finish();
    CHECK(turns_of(rig.meter, 5) == 5);
  }
}

TEST_CASE_FIXTURE(Rig,
                  "steps: an empty range takes no step, and a meter that is gone ends no loop") {
  CHECK(turns_of(meter, 4) == 4);
  open();
  CHECK(turns_of(meter, 0) == 0);
  int turns = 0;
  for (auto&& [step, batch] : meter.steps(std::array{1, 1, 1})) {
    turns += batch;
    meter = {};
  }
  CHECK(turns == 3);
  CHECK(seen->summaries.at(0).steps == 1);
}
