// Random programs, most of them misusing the meter, against what must hold whatever they do.
#include <random>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

class RandomProgram : public Rig {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {
    options.log_every = 1 + below(5);
    options.warmup_steps = below(4);
    options.first_step = below(3);
    const int first = below(6);
    options.profile = std::to_string(first) + ':' + std::to_string(first + 1 + below(5)) + ",9:14";
    if (below(2) == 0) options.sync = [this] { pass_time(); };
    open();
  }

  void act() {
    const auto slot = static_cast<std::size_t>(below(3));
    const std::string name(1, static_cast<char>('a' + below(3)));
    switch (below(15)) {
      case 0: steps_[slot] = meter.step(below(9)); break;
      case 1: steps_[slot] = meter.tick(below(9)); break;
      case 2: steps_[slot].end(); break;
      case 3: steps_[slot].discard(); break;
      case 4: steps_[slot].count(name, below(9)); break;
      case 5:
      case 6: phases_[slot] = meter.phase(name); break;
      case 7: phases_[slot].end(); break;
      case 8: readings_[slot] = below(2) == 0 ? meter.reading() : stepmeter::Reading(); break;
      case 9: pause_ = below(2) == 0 ? meter.pause(name) : stepmeter::Pause(); break;
      case 10: meter.epoch(below(3)); break;
      case 11: throw_from_step(name); break;
      case 12: std::swap(phases_[0], phases_[slot]); break;
      case 13: take_range(); break;
      default: pause_.end();
    }
    pass_time();
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  void pass_time() { wait(Duration(below(1000))); }

  void take_range() {
    for (auto&& [step, batch] : meter.steps(std::vector<int>(random_() % 3))) act();
  }

  void throw_from_step(const std::string& name) {
    try {
      auto step = meter.step(1);
      auto phase = meter.phase(name);
      pass_time();
      throw 1;
    } catch (int) {
    }
  }

  std::mt19937 random_;
  std::array<stepmeter::Step, 3> steps_;
  std::array<stepmeter::Phase, 3> phases_;
  std::array<stepmeter::Reading, 3> readings_;
  stepmeter::Pause pause_;
};

bool balanced_in_windows(const std::string& ranges) {
  int depth = 0;
  for (std::size_t at = 0; at < ranges.size(); ++at) {
    const bool begins_outermost = depth == 0 && (at == 0 || ranges[at - 1] == ')');
    if (begins_outermost && ranges.compare(at, 7, "window(") != 0) return false;
    depth += static_cast<int>(ranges[at] == '(') - static_cast<int>(ranges[at] == ')');
  }
  return depth == 0;
}

}  // namespace

TEST_CASE("in any sequence of scopes, the ledger adds up and NVTX stays balanced") {
  const bool nvtx = !missing(built_with_nvtx(), "the NVTX headers");
  take_nvtx_calls();
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    RandomProgram program(seed);
    for (unsigned action = 0; action < seed % 200; ++action) program.act();
    const stepmeter::Summary summary = program.finish();

    stepmeter::TimeParts from_intervals;
    for (const auto& interval : program.seen->intervals) {
      from_intervals.of(interval.stage) += interval.batch_ns;
      CHECK(interval.steps > 0);
      CHECK(interval.reader_ns.value_or(0) + interval.sync_ns <= interval.batch_ns);
      for (const auto& phase : interval.phases) CHECK(phase.second.ns <= interval.batch_ns);
    }
    CHECK(from_intervals.warmup == summary.time_ns.warmup);
    CHECK(from_intervals.measured == summary.time_ns.measured);
    CHECK(from_intervals.profiled == summary.time_ns.profiled);
    CHECK(summary.time_ns.meter == 0);
    CHECK(summary.time_ns.outside >= 0);
    CHECK(summary.time_ns.aborted >= 0);

    std::int64_t paused_ns = 0;
    for (const auto& pause : summary.pauses) paused_ns += pause.second.ns;
    CHECK(paused_ns == summary.time_ns.paused);

    CHECK_MESSAGE(balanced_in_windows(program.seen->ranges), program.seen->ranges);
    if (nvtx) CHECK(take_nvtx_calls() == program.seen->ranges);
  }
}
