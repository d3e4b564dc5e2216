// The C interface. tests/consumers/loop.c holds it to C99.
#include <stepmeter/stepmeter.h>

#include <cstddef>
#include <cstring>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

struct CRig {
  CRig() {
    options.clock = clock.get();
    options.log_path = path.c_str();
    options.text = "off";
    options.warmup_steps = 0;
    options.quiet = "unoptimised_build,reader_bound,stalls,cpu_contended,cpu_throttled";
  }

  void open() { meter = stepmeter_open(&options); }
  void wait(std::int64_t milliseconds) const {
    stepmeter_clock_advance(clock.get(), milliseconds * ms);
  }
  void step(std::int64_t milliseconds) const {
    stepmeter_step_begin(meter, 32);
    wait(milliseconds);
    stepmeter_step_end(meter);
  }
  [[nodiscard]] Json close(stepmeter_status status = STEPMETER_OK) const {
    stepmeter_close(meter, status);
    return summary_in(path);
  }

  Folder folder;
  std::string path = folder / "log";
  std::unique_ptr<stepmeter_clock, void (*)(stepmeter_clock*)> clock{stepmeter_clock_new(),
                                                                     stepmeter_clock_free};
  stepmeter_options options = stepmeter_default_options();
  stepmeter_meter* meter = nullptr;
};

}  // namespace

TEST_CASE_FIXTURE(CRig, "a loop in C gives every figure") {
  options.tags = "commit=abc";
  options.log_every = 2;
  options.sync_data = this;
  options.sync = [](void* rig) { static_cast<CRig*>(rig)->wait(20); };
  open();
  stepmeter_epoch(meter, 7);
  for (int number = 1; number <= 4; ++number) {
    wait(5);
    stepmeter_step_begin(meter, 30);
    CHECK(stepmeter_step_number(meter) == number);
    CHECK(stepmeter_logs(meter) == (number % 2 == 0 ? 1 : 0));
    stepmeter_add(meter, 2);
    stepmeter_reading_begin(meter), wait(5), stepmeter_reading_end(meter);
    stepmeter_phase_begin(meter, "backward"), wait(50);
    stepmeter_transfer_begin(meter, "send", 1000), wait(30), stepmeter_transfer_end(meter);
    stepmeter_phase_end(meter);
    stepmeter_count(meter, "tokens", 100);
    stepmeter_flops(meter, 1e9);
    stepmeter_metric(meter, "loss", number);
    stepmeter_step_end(meter);
  }
  stepmeter_pause_begin(meter, "eval");
  stepmeter_metric(meter, "accuracy", 0.5);
  stepmeter_pause_end(meter);
  const Json summary = close(STEPMETER_INTERRUPTED);
  CHECK(summary.at("status") == "interrupted");
  CHECK(summary.at("ips") == 320);
  CHECK(summary.at("reader_cost") == 0.01);
  CHECK(summary.at("sync_ns") == 40 * ms);
  CHECK(summary.at("phases").at("backward").at("ns") == 320 * ms);
  CHECK(summary.at("transfers").at("backward/send").at("bytes") == 4000);
  CHECK(summary.at("counters").at("tokens").at("per_second") == 1000);
  CHECK(summary.at("flops_per_second") == 1e10);
  CHECK(summary.at("metrics") == Json{{"loss", 4}});
  CHECK(summary.at("pauses").at("eval").at("metrics").at("accuracy") == 0.5);
  CHECK(summary.at("findings").empty());
  CHECK(records_of(read_file(path), "interval").at(0).at("epoch") == 7);
  CHECK(records_of(read_file(path), "run").at(0).at("tags").at("commit") == "abc");
}

TEST_CASE("an end with no beginning is a misuse, and changes no figure") {
  const auto metric = [](stepmeter_meter* meter) { stepmeter_metric(meter, "loss", 1); };
  for (void (*end)(stepmeter_meter*) :
       {stepmeter_step_end, stepmeter_phase_end, stepmeter_transfer_end, stepmeter_reading_end,
        stepmeter_pause_end, +metric}) {
    CRig rig;
    rig.open();
    rig.step(10);
    end(rig.meter);
    rig.step(10);
    const Json summary = rig.close();
    CHECK(finding_ids(summary) == Strings{"misuse"});
    CHECK(summary.at("ips") == 3200);
  }
}

TEST_CASE_FIXTURE(CRig, "steps in a pause do not end the step around it") {
  open();
  stepmeter_step_begin(meter, 32);
  stepmeter_pause_begin(meter, nullptr);
  step(100);
  stepmeter_pause_end(meter);
  wait(10);
  stepmeter_step_end(meter);
  const Json summary = close();
  CHECK(summary.at("ips") == 3200);
  CHECK(summary.at("findings").empty());
}

TEST_CASE_FIXTURE(CRig, "ends that are forgotten, however many, spoil no later step") {
  open();
  stepmeter_step_begin(meter, 32);
  for (int count = 0; count < 1000; ++count) stepmeter_phase_begin(meter, nullptr);
  for (int count = 0; count < 1000; ++count) wait(10), stepmeter_step_begin(meter, 32);
  wait(10);
  stepmeter_step_end(meter);
  wait(500);
  const Json summary = close();
  CHECK(summary.at("steps") == 1001);
  CHECK(summary.at("ips") == 3200);
  CHECK(finding_ids(summary) == Strings{"misuse"});
}

TEST_CASE_FIXTURE(CRig, "ticks, discarding and stopping work from C") {
  options.max_steps = 3;
  open();
  stepmeter_tick_begin(meter, 1), stepmeter_discard(meter), stepmeter_step_end(meter);
  while (stepmeter_done(meter) == 0) wait(10), stepmeter_tick(meter, 32);
  const Json summary = close();
  CHECK(summary.at("aborted_steps") == 1);
  CHECK(summary.at("samples") == 64);
  CHECK(summary.at("reader_cost").is_null());
}

TEST_CASE_FIXTURE(CRig, "options of an older release keep the defaults of what they lack") {
  options.size = offsetof(stepmeter_options, log_every);
  std::memset(&options.log_every, 0xff, sizeof options - options.size);
  open();
  CHECK(close().at("status") == "ok");
  CHECK(records_of(read_file(path), "run").at(0).at("options").at("log_every") == 10);
}

TEST_CASE("options that are only zeros get a warning, not a silent meter") {
  const Outcome outcome = in_child([] {
    const stepmeter_options zeros{};
    stepmeter_close(stepmeter_open(&zeros), STEPMETER_OK);
  });
  CHECK_HAS(outcome.err, "Start from stepmeter_default_options()");
}

TEST_CASE("a null meter does nothing") {
  stepmeter_meter* none = nullptr;
  stepmeter_epoch(none, 1), stepmeter_tick(none, 1), stepmeter_step_begin(none, 1);
  stepmeter_add(none, 1), stepmeter_count(none, "a", 1), stepmeter_flops(none, 1);
  stepmeter_metric(none, "a", 1), stepmeter_discard(none);
  stepmeter_phase_begin(none, "a"), stepmeter_phase_end(none);
  stepmeter_transfer_begin(none, "a", 1), stepmeter_transfer_end(none);
  stepmeter_reading_begin(none), stepmeter_reading_end(none);
  stepmeter_pause_begin(none, "a"), stepmeter_pause_end(none);
  stepmeter_step_end(none), stepmeter_close(none, STEPMETER_OK);
  CHECK(stepmeter_done(none) + stepmeter_logs(none) + stepmeter_step_number(none) == 0);
}

TEST_CASE_FIXTURE(CRig, "a pause that is never ended, and swallows steps, fails the run") {
  open();
  step(10);
  stepmeter_pause_begin(meter, "save");
  step(30);
  const Json summary = close();
  CHECK(summary.at("status") == "failed");
  CHECK(finding_ids(summary) == Strings{"misuse"});
}

TEST_CASE_FIXTURE(CRig, "what is left open in a pause takes no end from the step around it") {
  open();
  stepmeter_step_begin(meter, 32), stepmeter_phase_begin(meter, "forward");
  stepmeter_pause_begin(meter, "eval");
  stepmeter_step_begin(meter, 1), stepmeter_phase_begin(meter, "forward");
  stepmeter_pause_end(meter);
  wait(4), stepmeter_phase_end(meter);
  wait(6), stepmeter_step_end(meter);
  wait(500);
  const Json summary = close();
  CHECK(summary.at("phases").at("forward").at("ns") == 4 * ms);
  CHECK(summary.at("ips") == 3200);
}

TEST_CASE_FIXTURE(CRig, "an exception from sync does not cross into C") {
  options.sync = [](void* /*data*/) { throw 1; };
  open();
  for (int count = 0; count < 15; ++count) step(10);
  CHECK(close().at("steps") == 15);
}
