// Saved summaries are read one run at a time.
#include "support/made_up_jobs.hpp"

using namespace test;

TEST_CASE("a saved summary may be larger than 64 MiB") {
  const Folder folder;
  Json saved = json_from({"summary", log_runs(folder / "log", std::vector<double>(70, 1000))});
  std::string runs;
  for (Json& each : saved.at("runs"))
    runs += ",\n" + each.dump().insert(1, std::string(1 << 20, ' '));
  const std::string path = folder.write("saved", "{\"runs\":[" + runs.substr(1) + "]}\n");
  CHECK(json_from({"summary", path}).at("runs").size() == 70);
}

TEST_CASE("a saved summary in a folder is read, however much of its first run is ranks") {
  const Folder folder;
  Json saved = json_from({"summary", log_runs(folder / "log", {1000})});
  Json& job = saved.at("runs").at(0);
  for (int rank = 0; rank < 3000; ++rank) job["by_rank"].push_back({{"rank", rank}});
  folder.write("saved/ours.json", saved.dump(2));
  folder.write("saved/other.json", R"({"runs":[{"steps":"{"},{"tail_metrics":1}]})");
  CHECK(only_run(folder / "saved").at("by_rank").size() == 3000);
}

TEST_CASE("a saved summary that is cut or damaged is refused at its line") {
  const Folder folder;
  const std::string saved = command({"summary", "--json", log_runs(folder / "log", {1, 2})}).out;
  for (const std::size_t place : {saved.rfind("\"ips\""), saved.rfind("\"version\"")}) {
    const std::string before = saved.substr(0, place);
    const std::string damaged = folder.write("damaged", before + '?' + saved.substr(place));
    CHECK_HAS(refusal({"summary", damaged}),
              "damaged:" + std::to_string(occurrences(before, "\n") + 1) + ": this is not valid");
    CHECK_HAS(refusal({"summary", folder.write("cut", before)}), "this is not valid JSON");
  }
}
