// No setting destroys a log or a saved summary.
#include <filesystem>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

/// Takes five steps in `folder`, two of them profiled.
Outcome train_in(const Folder& folder, Variables variables) {
  variables["STEPMETER_PROFILE"] = "2:4";
  return in_child(
      [&] {
        std::filesystem::current_path(folder.path());
        Rig rig;
        rig.open();
        for (int number = 0; number < 5; ++number) {
          const auto step = rig.meter.step(1);
          rig.meter.phase("batch_cost ips: 1").end();
        }
      },
      variables);
}

}  // namespace

TEST_CASE("a trace never takes the log's file, by any spelling") {
  for (const char* trace : {"./log", "new/../log", "link", "hard"}) {
    const Folder folder;
    std::filesystem::create_symlink("log", folder / "link");
    if (trace[0] == 'h')
      std::filesystem::create_hard_link(folder.write("log", ""), folder / "hard");
    CHECK_HAS(train_in(folder, {{"STEPMETER_LOG", "log"}, {"STEPMETER_TRACE", trace}}).err,
              "would overwrite the log");
    CHECK(summary_in(folder / "log").at("steps") == 3);
  }
}

TEST_CASE("a trace never takes the file that standard output logs to") {
  const Outcome outcome =
      train_in(Folder(), {{"STEPMETER_LOG", "-"}, {"STEPMETER_TRACE", "/dev/fd/1"}});
  CHECK_HAS(outcome.err, "would overwrite the log");
  CHECK(records_of(outcome.out).size() == 5);
}

TEST_CASE("a trace never takes the log of a rank that has yet to start") {
  const Folder folder;
  Variables variables{
      {"STEPMETER_LOG", "r%r"}, {"STEPMETER_TRACE", "./r1%r"}, {"RANK", "0"}, {"WORLD_SIZE", "11"}};
  CHECK_HAS(train_in(folder, variables).err, "would overwrite the log");
  CHECK(read_file(folder / "r10").empty());
  variables["WORLD_SIZE"] = "10";
  CHECK(train_in(folder, variables).err.empty());
}

TEST_CASE("a trace never replaces records, a text log or a saved summary") {
  const std::string record = R"({"stepmeter":1,"type":"run"})";
  for (const std::string& content :
       Strings{record, std::string(65'530, 'x') + '\n' + record, "{\n  \"stepmeter\": 1\n}",
               R"({"log":"{\"stepmeter\":1}"})", "{\"traceEvents\":[\n]}\n" + record,
               "loading\nstep 1, ips: 5.0 images/s\n", "ips: 5", R"({"runs":[]})",
               " {\r\n\t\"runs\" : [\n]}"}) {
    const Folder folder;
    folder.write("kept", content);
    CHECK_HAS(train_in(folder, {{"STEPMETER_TRACE", "new/../kept"}}).err, "would overwrite the ");
    CHECK(read_file(folder / "kept") == content);
  }
}

TEST_CASE("a trace replaces an empty file and an earlier trace") {
  const Folder folder;
  folder.write("trace", "");
  for (int twice = 0; twice < 2; ++twice) {
    CHECK(train_in(folder, {{"STEPMETER_TRACE", "trace"}}).err.empty());
    CHECK(occurrences(read_file(folder / "trace"), R"("cat":"step")") == 2);
  }
}

TEST_CASE("a trace stops when a later meter logs to its file") {
  const Folder folder;
  const Outcome outcome = in_child([&] {
    Rig traced;
    traced.options.trace_path = folder / "file";
    traced.options.profile = "1:2";
    traced.open();
    Rig logged;
    logged.options.log_path = folder / "file";
    logged.open();
    traced.step(1, 1ms);
  });
  CHECK_HAS(outcome.err, "the trace stops here");
  CHECK(occurrences(read_file(folder / "file"), R"({"stepmeter":1,)") == 2);
}

TEST_CASE("a log is not appended to a saved summary") {
  const Folder folder;
  const std::string saved = "{\n  \"runs\": [\n  ]\n}\n";
  folder.write("base.json", saved);
  CHECK_HAS(train_in(folder, {{"STEPMETER_LOG", "new/../base.json"}}).err, "is a saved summary");
  CHECK(read_file(folder / "base.json") == saved);
}
