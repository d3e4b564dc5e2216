#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

/// Each range as `name@start+length`, in microseconds from the first, in the file's order.
std::string ranges_in(const std::string& path) {
  const Json events = Json::parse(read_file(path)).at("traceEvents");
  std::string text;
  std::optional<std::int64_t> origin;
  for (const Json& event : events) {
    if (event.at("ph") != "X") continue;
    if (!origin) origin = event.at("ts");
    text += event.at("name").get<std::string>() + '@' +
            std::to_string(event.at("ts").get<std::int64_t>() - *origin) + '+' +
            event.at("dur").dump() + ' ';
  }
  return text;
}

}  // namespace

TEST_CASE("a trace holds exactly the window, and is whole JSON as soon as that has closed") {
  const Folder folder;
  Rig rig;
  rig.options.trace_path = folder.write("trace.json", "an older trace");
  rig.options.profile = "2:3";
  rig.open();
  for (int number = 1; number <= 3; ++number) {
    rig.wait(10us);
    const auto step = rig.meter.step(1);
    const auto phase = rig.meter.phase("\"a\"");
    rig.wait(20us);
    const auto transfer = rig.meter.transfer("send", 64);
    rig.wait(5us);
    const auto pause = rig.meter.pause("eval");
    rig.wait(100us);
  }
  const std::string expected =
      R"(window@0+135 reader@0+10 step@10+125 "a"@10+125 "a"/send@30+105 eval@35+100 )";
  CHECK(ranges_in(folder / "trace.json") == expected);
  CHECK_HAS(read_file(folder / "trace.json"), R"("args":{"step":2,"bytes":64})");
  CHECK(rig.finish().findings.empty());
  CHECK(ranges_in(folder / "trace.json") == expected);
}

TEST_CASE("each rank gets a file of its own, on the time line of 1970") {
  const Folder folder;
  Rig rig;
  rig.options.trace_path = folder / "5%%rate.json";  // This holds no %r.
  rig.options.profile = "1:2";
  rig.options.rank = 1;
  rig.options.world_size = 2;
  const std::chrono::duration<double, std::micro> before =
      std::chrono::system_clock::now().time_since_epoch();
  rig.open();
  rig.step(1, 1ms);
  const Json last = Json::parse(read_file(folder / "5%rate.rank1.json")).at("traceEvents").back();
  CHECK(last.at("pid") == 2);
  CHECK(last.at("ts") >= before.count() - 1);
}

TEST_CASE("too many ranges are dropped with a warning") {
  const Folder folder;
  Rig rig;
  rig.options.profilers.clear();
  rig.options.trace_path = folder / "trace.json";
  rig.options.profile = "1:2";
  rig.open();
  {
    const auto step = rig.meter.step(1);
    for (int count = 0; count < 100'001; ++count) rig.meter.phase("part").end();
  }
  take_nvtx_calls();
  CHECK(occurrences(read_file(folder / "trace.json"), R"("ph":"X")") == 99'002);
  CHECK(rig.finish().findings.size() == 1);
}

TEST_CASE("a trace that cannot be written warns once, and never takes the log's place") {
  const Folder folder;
  const auto warning_for = [&](const Variables& variables) {
    const Outcome outcome = in_child(
        [] {
          Rig rig;
          rig.open();
          rig.steps(5, 1, 1ms);
        },
        variables);
    CHECK(occurrences(outcome.err, "\n") == 1);
    return outcome.err;
  };
  CHECK_HAS(warning_for({{"STEPMETER_TRACE", folder / "trace"}}), "STEPMETER_PROFILE=100:110");
  CHECK_HAS(warning_for({{"STEPMETER_TRACE", "/dev/full"}, {"STEPMETER_PROFILE", "2:4"}}),
            "No space left");
  CHECK_HAS(warning_for({{"STEPMETER_TRACE", folder / "log"},
                         {"STEPMETER_LOG", folder / "log"},
                         {"STEPMETER_PROFILE", "2:4"}}),
            "overwrite the log");
}

TEST_CASE("ranks with the same pid keep a trace each, and replace it when they run again") {
  const Folder folder;
  for (const int rank : {1, 0, 0, 1}) {
    Rig rig;
    rig.options.rank = rank;
    rig.options.world_size = 2;
    rig.options.profile = "1:2";
    rig.options.trace_path = folder / "new/t.%p.json";
    rig.open();
    rig.steps(2, 1, 1ms);
  }
  const std::string stem = folder / "new/t." + std::to_string(getpid());
  CHECK_HAS(read_file(stem + ".json"), "rank 1 on");
  CHECK_HAS(read_file(stem + ".rank0.json"), "rank 0 on");
  CHECK(read_file(stem + ".rank1.json").empty());
  CHECK_LACKS(read_file(stem + ".rank0.json"), R"(id":0)");
}
