// The rules for a hang, on made-up meters at made-up times.
#include "watch/hangs.hpp"

#include "support/process.hpp"
#include "watch/alarms.hpp"

using namespace test;

namespace {

using stepmeter::cli::LiveMeter;
using stepmeter::cli::MeterState;
using stepmeter::cli::ScopeKind;

/// Four ranks that have waited in the transfer `gradients` of step 1207 since time 0.
struct Ranks {
  Ranks() {
    for (std::int64_t rank = 0; rank < 4; ++rank) {
      LiveMeter& meter = meters.emplace_back();
      meter.run.name = "train";
      meter.run.rank = rank;
      meter.run.world_size = 4;
      meter.pid = meter.run.context.pid = 100 + rank;
      meter.took_step = meter.completed_step = true;
      meter.longest.any = 1;
      put(meter, ScopeKind::transfer, "gradients");
    }
  }

  static void put(LiveMeter& meter, ScopeKind kind, const std::string& name = "",
                  std::int64_t step = 1207) {
    meter.scopes = {{kind, name, step, 0, {}}};
    if (kind == ScopeKind::pause || kind == ScopeKind::first_pause)
      meter.pause = {name, kind == ScopeKind::first_pause};
  }

  stepmeter::cli::WatchSnapshot look_at(double now) {
    stepmeter::cli::LiveMeters all;
    for (LiveMeter& meter : meters) all.push_back(&meter);
    return stepmeter::cli::judge_meters(all, now, 60);
  }

  std::string alarms_at(double now) {
    std::string text;
    for (const auto& job : look_at(now).jobs) text += stepmeter::cli::alarm_of(job, now);
    return text;
  }

  std::vector<LiveMeter> meters;
};

}  // namespace

TEST_CASE_FIXTURE(Ranks, "the rank that is in no transfer is named, once the limit has passed") {
  put(meters[2], ScopeKind::reader);
  CHECK(alarms_at(59).empty());
  CHECK(alarms_at(64) ==
        "train is hung: rank 2 has been in `reader` of step 1207 for 64 s, and ranks 0, 1 and 3 "
        "wait in the transfer `gradients` of step 1207");
}

TEST_CASE_FIXTURE(Ranks, "long steps, a first step and a first pause raise the limit") {
  double limit = 600;
  SUBCASE("five times the longest") { meters[3].longest.any = 40, limit = 200; }
  SUBCASE("the first step") { meters[3].completed_step = false; }
  SUBCASE("a new pause") { put(meters[1], ScopeKind::first_pause, "checkpoint"); }
  SUBCASE("a known pause") { put(meters[1], ScopeKind::pause, "checkpoint"), limit = 60; }
  SUBCASE("a job that was suspended") { meters[0].woke_at = 1000, limit = 1060; }
  CHECK(alarms_at(limit - 1).empty());
  CHECK_HAS(alarms_at(limit), "hung");
}

TEST_CASE_FIXTURE(Ranks, "where all wait it cannot tell, unless one waits elsewhere") {
  put(meters[3], ScopeKind::sync);
  CHECK_HAS(alarms_at(64), "cannot tell which rank");
  CHECK(look_at(64).jobs.at(0).suspects.empty());
  put(meters[3], ScopeKind::transfer, "gradients", 1208);
  CHECK_HAS(alarms_at(64), "rank 3 has been in the transfer `gradients` of step 1208");
  CHECK_HAS(alarms_at(64), "may have skipped a transfer");
}

TEST_CASE_FIXTURE(Ranks, "a server that takes no steps is no suspect, and raises no limit") {
  meters[0].took_step = meters[0].completed_step = false;
  put(meters[0], ScopeKind::reader, "", 1);
  CHECK_HAS(alarms_at(64), "rank 0 has taken no step");
  CHECK(look_at(64).jobs.at(0).suspects.empty());
}

TEST_CASE_FIXTURE(Ranks, "a second meter keeps its process alive, and is not blamed when idle") {
  LiveMeter eval = meters[1];
  eval.run.name = "eval";
  eval.run.world_size = 1;
  eval.active_at = 1000;
  eval.longest.any = 1800;
  meters.push_back(eval);
  CHECK(alarms_at(1010).empty());
  meters.back().active_at = -1000;
  meters[0].active_at = 50;
  CHECK_LACKS(alarms_at(64), "hung");
  CHECK_HAS(alarms_at(200), "train has been hung");
  CHECK_LACKS(alarms_at(200), "eval");
}

TEST_CASE_FIXTURE(Ranks,
                  "a stopped rank is the cause, and a job that is stopped whole is no hang") {
  meters[1].state = MeterState::stopped;
  CHECK_HAS(alarms_at(64), "rank 1 is stopped");
  for (LiveMeter& meter : meters) meter.state = MeterState::stopped;
  CHECK(alarms_at(6400).empty());
}

TEST_CASE_FIXTURE(Ranks, "the rank that died first is named at once") {
  for (LiveMeter& meter : meters) meter.state = MeterState::dead, meter.died_at = 2;
  meters[3].died_at = 1;
  CHECK_HAS(alarms_at(2),
            "train is dead: rank 3 died in the transfer `gradients` of step 1207, and");
}

TEST_CASE_FIXTURE(Ranks,
                  "a wait for one rank's checkpoint does not raise the limit of later steps") {
  for (LiveMeter& meter : meters) meter.longest = {1200, 1200, {}};
  meters[0].longest = {1200, 1, {{"checkpoint", 1199}}};
  put(meters[2], ScopeKind::reader);
  CHECK_HAS(alarms_at(64), "rank 2 has been in `reader`");
  put(meters[0], ScopeKind::pause, "checkpoint");
  CHECK(alarms_at(5994).empty());
}
