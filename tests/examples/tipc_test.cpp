#include <filesystem>

#include "support/process.hpp"

using namespace test;

TEST_CASE("the CI script saves a baseline, and then gates against it") {
  if (missing(!program("fashion_mnist").empty(), "OpenBLAS and zlib")) return;
  const Folder folder;
  const std::string bin = std::filesystem::path(program("stepmeter")).parent_path();
  const auto benchmark = [&] {
    return run({source_path("examples/tipc/benchmark"), folder.path(), program("fashion_mnist"),
                "--hidden", "8"},
               {{"PATH", bin + ':' + variable("PATH")},
                {"RUNS", "1"},
                {"STEPS", "150"},
                {"OMP_NUM_THREADS", "1"}});
  };
  CHECK(benchmark().code == 0);
  CHECK(Json::parse(read_file(folder / "speed.json")).at("ips") > 0);

  // No machine reaches this baseline, so the verdict does not depend on timing.
  Json baseline = Json::parse(read_file(folder / "baseline.json"));
  baseline.at("runs").at(0).at("ips") = 1e15;
  folder.write("baseline.json", baseline.dump());
  CHECK(benchmark().code == 1);
  CHECK_HAS(read_file(folder / "gate.xml"), "<failure");
}

TEST_CASE("the nightly script keeps a history of several models, and fails for one that breaks") {
  if (missing(!program("fashion_mnist").empty(), "OpenBLAS and zlib")) return;
  const Folder folder;
  const std::string bin = std::filesystem::path(program("stepmeter")).parent_path();
  const auto night = [&](const char* commit, const std::string& models) {
    return run({source_path("examples/tipc/nightly"), folder.path(), models},
               {{"PATH", bin + ':' + variable("PATH")},
                {"RUNS", "1"},
                {"STEPS", "20"},
                {"COMMIT", commit},
                {"OMP_NUM_THREADS", "1"}});
  };
  const Outcome first = night("c1", source_path("examples/tipc/models.txt"));
  CHECK_MESSAGE(first.code == 0, first.err);
  CHECK_HAS(read_file(folder / "report.html"), "mlp_small_bs512");

  const Outcome second =
      night("c2", folder.write("models", "mlp_small fashion_mnist --hidden 32\r\nmlp_wide false"));
  CHECK(second.code == 4);
  CHECK_HAS(second.err, "run 1 of mlp_wide failed");
  CHECK_HAS(second.out, "2, from c1 (");
}
