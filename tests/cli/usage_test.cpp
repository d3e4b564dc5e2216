// Mistakes on the command line, and text that the command prints for others to run or view.
#include <filesystem>

#include "support/made_up_jobs.hpp"

using namespace test;

TEST_CASE("a mistyped command names the one that was meant, and a program without -- names that") {
  CHECK_HAS(refusal({"sumary", "x"}), "Did you mean 'summary'?");
  CHECK_HAS(refusal({"comp", "a", "b"}), "Did you mean 'compare'?");
  CHECK_HAS(refusal({"run.jsonl"}), "The commands are ab, compare,");
  CHECK_HAS(refusal({"summary", "--jsno", "x"}), "Did you mean '--json'?");
  CHECK_HAS(refusal({"sweep", "--threads", "./train"}), "after --");
  CHECK_HAS(refusal({"sweep", "--threads", "./train", "--batch", "4"}), "./train --batch 4");
  CHECK_HAS(refusal({"watch", program("quickstart")}), "after --");
  CHECK_HAS(refusal({"ab", "./old", "--vs", "./new"}), "after --");
}

TEST_CASE("the command that a sweep prints runs, even if its path holds an equals sign") {
  const Folder folder;
  std::filesystem::permissions(
      folder.write("lr=1/train", "#!/bin/sh\necho A=$A\nfor n in 1 2 3; do echo ips: 5; done\n"),
      std::filesystem::perms::owner_all);
  for (const char* setting : {"A=1", "A="}) {
    const Outcome sweep = run({"env", "-C", folder.path(), program("stepmeter"), "sweep", "--json",
                               "--repeat", "1", "--env", setting, "--", "lr=1/train"});
    const std::string best = Json::parse(sweep.out).at("command");
    CHECK(lines_of(run({"env", "-C", folder.path(), "A=2", "sh", "-c", best}).out).at(0) ==
          setting);
  }
}

TEST_CASE("a name gives no order to a CI server, and does not turn a line around") {
  const std::string turn_around{'\xe2', '\x80', '\xae'};
  MadeUpRun run;
  run.name =
      "::error::a " + turn_around + "b ##[error]c ##vso[task.complete]d e::f ##teamcity[g]\xc2\x9b";
  const Folder folder;
  const std::string log = folder.write("log", run.log());
  for (const std::string& text :
       {command({"summary", log}).out, command({"watch", "--once", log}).out,
        command({"export", "--format", "csv", log}).out, page_of({log})}) {
    CHECK_HAS(text, ":?error::a ?b #?[error]c");
    for (const std::string& part : Strings{"::error", "##[", "##vso[", "##teamcity[", turn_around})
      CHECK_LACKS(text, part);
  }
  CHECK_HAS(command({"summary", log}).out, "e::f");
  const std::string json = command({"summary", "--json", log}).out;
  CHECK(Json::parse(json).at("runs").at(0).at("name") == run.name);
  for (const std::string& part : Strings{"##", "\xc2\x9b", turn_around}) CHECK_LACKS(json, part);
}

TEST_CASE("a JUnit failure has the figures in its body") {
  const Folder folder;
  command({"compare", log_runs(folder / "base", {1000}), log_runs(folder / "new", {500}), "--junit",
           folder / "out.xml"});
  const std::string xml = read_file(folder / "out.xml");
  const std::size_t body = xml.find('>', xml.find("<failure"));
  CHECK_HAS(xml.substr(body, xml.find("</failure>") - body), "500.0 samples/s");
  CHECK_HAS(xml, "</failure>");
}

TEST_CASE("tipc takes the older script's own flags for --legacy") {
  const Folder folder;
  const std::string log = folder.write("log", "ips: 10 images/s\nips: 30 images/s\n");
  for (const Strings& flags :
       {Strings{"--gpu_num", "1"}, {"--mission_name", "a", "--index", "1"}}) {
    Strings words{"tipc", "--filename", log};
    words.insert(words.end(), flags.begin(), flags.end());
    CHECK(Json::parse(command(words).out).at("FINAL_RESULT") == 20);
  }
  CHECK(Json::parse(
            command({"tipc", "--filename", log, "--ips_unit", "a", "--device_num", "N1C1"}).out)
            .contains("ips"));
}
