#include "support/process.hpp"

using namespace test;

TEST_CASE("on PoCL, small kernels are found too small, and large ones overlap") {
  if (missing(!program("streams").empty(), "OpenCL")) return;
  const auto summary_of = [](const char* size, const char* steps, const char* timing) {
    const Outcome outcome =
        run({program("streams"), "--size", size, "--steps", steps, "--timing", timing},
            {{"STEPMETER_LOG", "-"},
             {"POCL_MAX_PTHREAD_COUNT", "4"},
             {"ASAN_OPTIONS", "detect_leaks=0"}});
    REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
    return Json::parse(outcome.out.substr(outcome.out.rfind("{\"stepmeter\"")));
  };
  const Json small = summary_of("1", "2000", "kernel");
  CHECK_HAS(small.at("findings").dump(), "workload_too_small");
  CHECK(small.at("device").at("spans").at("map").at("count") == 2 * 1990);

  for (const char* timing : {"kernel", "markers"}) {
    const Json large = summary_of("8000000", "20", timing);
    const Json& device = large.at("device");
    CHECK(device.at("overlap_ns") > 0);
    CHECK(device.at("overlap_is_upper_bound") == (timing[0] == 'm'));
    CHECK(device.at("dropped") == 0);
    CHECK_LACKS(large.at("findings").dump(), "no_overlap");
    CHECK_LACKS(large.at("findings").dump(), "workload_too_small");
  }
}

TEST_CASE("on Oclgrind, which submits lazily, a read is no part of the span before it") {
  if (missing(!program("lazy_opencl").empty() && !on_path("oclgrind").empty(), "Oclgrind")) return;
  const Outcome outcome = run({"oclgrind", program("lazy_opencl")},
                              {{"STEPMETER_LOG", "-"}, {"ASAN_OPTIONS", "detect_leaks=0"}});
  REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
  const Json device = records_of(outcome.out, "summary").at(0).at("device");
  CHECK(device.at("spans").at("copy").at("count") == 5);
  CHECK(device.at("idle_share") > 0.5);  // With four reads inside spans it is 0.2.
}
