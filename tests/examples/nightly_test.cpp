// A nightly job on real training logs, in a folder that nobody tidies.
#include "support/made_up_jobs.hpp"

using namespace test;

TEST_CASE("a reused, rotated and littered folder gets the verdict of clean logs") {
  if (missing(!program("fashion_mnist").empty(), "OpenBLAS and zlib")) return;
  const Folder folder;
  const auto night = [&](const std::string& name, const std::string& delay_ms) {
    Strings logs;
    for (const char* file : {"/1.jsonl", "/2.jsonl"}) {
      const std::string path = folder / (name + file);
      const Outcome outcome =
          run({program("fashion_mnist"), "--reader-delay-ms", delay_ms},
              {{"STEPMETER_LOG", path}, {"STEPMETER_MAX_STEPS", "40"}, {"OMP_NUM_THREADS", "1"}});
      folder.write("runner/" + name + "-console.log", outcome.err);
      logs.push_back(read_file(path));
    }
    return logs;
  };
  const Strings before = night("before", "0");
  const std::string baseline =
      folder.write("runner/baseline.json", command({"summary", "--json", folder / "before"}).out);
  litter(folder, "runner");
  folder.write("runner/train.jsonl", before[0] + before[1]);
  CHECK(command({"compare", baseline, folder / "runner"}).code == 4);

  const Strings tonight = night("tonight", "5");
  const std::size_t cut = tonight[0].find('\n', tonight[0].size() / 3) + 1;
  folder.write("runner/train.jsonl.1", before[0] + before[1] + tonight[0].substr(0, cut));
  folder.write("runner/train.jsonl", tonight[0].substr(cut) + tonight[1]);
  folder.write("runner/artifacts/latest.jsonl", tonight[1]);
  command({"report", folder / "runner", "-o", folder / "runner/report.html"});

  const Json clean =
      json_from({"compare", folder / "before", folder / "tonight"}).at("comparisons");
  const Json untidy = json_from({"compare", baseline, folder / "runner"}).at("comparisons");
  REQUIRE(untidy.size() == 1);
  CHECK(clean.at(0).at("verdict") != "unusable");
  for (const char* key : {"verdict", "change", "interval", "time_changes"})
    CHECK(untidy.at(0).at(key) == clean.at(0).at(key));
}
