// What the releases stored and offered. The files in tests/data/first_release and
// tests/data/release_* were written by those releases, and are never edited.
#include <filesystem>

#include "support/command.hpp"

using namespace test;

namespace {

std::string kept(const std::string& name) {
  return source_path("tests/data/first_release/" + name);
}

std::string kept_by_0_2(const std::string& name) {
  return source_path("tests/data/release_0_2/" + name);
}

std::string kept_by_0_3(const std::string& name) {
  return source_path("tests/data/release_0_3/" + name);
}

void check_opens_whole(const std::string& summary) {
  const Json saved = Json::parse(read_file(summary)).at("runs");
  const Json again = json_from({"summary", summary}).at("runs");
  REQUIRE(again.size() == saved.size());
  for (std::size_t run = 0; run < saved.size(); ++run) {
    const Json values = saved[run].flatten();
    for (const auto& value : values.items()) {
      INFO(summary, value.key());
      // The key `first_release` only repeated figures by the definitions of 0.1.
      if (value.key() == "/source" || value.key().rfind("/first_release/", 0) == 0 ||
          value.value().is_null())
        continue;
      CHECK(again[run].at(Json::json_pointer(value.key())) == value.value());
    }
  }
}

/// Returns how many there are.
int check_trials_open_whole(const std::string& folder) {
  int trials = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.path().filename() != "trial.json") continue;
    check_opens_whole(file.path());
    ++trials;
  }
  return trials;
}

}  // namespace

TEST_CASE("the first release's log of a killed run opens") {
  const Json job = only_run(kept("killed.jsonl"));
  CHECK(job.at("status") == "incomplete");
  CHECK(job.at("steps") == 20);
  CHECK(job.at("ips") == 3200);
  CHECK(job.at("metrics").at("loss") == 2);
}

TEST_CASE("the first release's log of two ranks opens") {
  const Json job = only_run(kept("ranks.jsonl"));
  CHECK(job.at("status") == "ok");
  CHECK(job.at("samples") == 1280);
  CHECK(job.at("by_rank").at(0).at("ips") == 3200);
  CHECK(job.at("by_rank").at(1).at("ips") == 1600);
  CHECK(job.at("pauses").at("eval").at("metrics").at("accuracy") == 0.5);
}

TEST_CASE("each release's saved summary opens whole") {
  check_opens_whole(kept("baseline.json"));
  check_opens_whole(kept_by_0_2("baseline.json"));
  check_opens_whole(kept_by_0_3("baseline.json"));
}

TEST_CASE("the logs of 0.2 and 0.3 give the figures that they saved") {
  for (const auto kept_by : {kept_by_0_2, kept_by_0_3}) {
    const Json saved = Json::parse(read_file(kept_by("baseline.json"))).at("runs");
    const std::vector<Json> jobs{only_run(kept_by("single.jsonl")),
                                 only_run(kept_by("ranks.jsonl"))};
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      for (const char* key :
           {"status", "samples", "ips", "reader_cost", "mfu", "phases", "counters", "pauses",
            "transfers", "time_ns", "batch_quantiles", "tail_metrics"})
        CHECK_MESSAGE(jobs[job].at(key) == saved.at(job).at(key), key);
    }
    CHECK(jobs[0].at("ips") == 3200);
    const Json training = json_from({"goodput", kept_by("restarts.jsonl")}).at("trainings").at(0);
    CHECK(training.at("kept_steps") == 40);
    CHECK(training.at("time_ns").at("redone") == 100 * ms);
  }
}

TEST_CASE("the exit code in a log of 0.3 fails its run") {
  const Json job = only_run(kept_by_0_3("failed.jsonl"));
  CHECK(job.at("status") == "failed");
  CHECK(job.at("exit_code") == 3);
}

TEST_CASE("the folders of 0.2's ab and sweep open whole") {
  CHECK(check_trials_open_whole(kept_by_0_2("")) == 10);
  CHECK(json_from({"summary", kept_by_0_2("ab")}).at("runs").size() == 8);
  CHECK(command({"compare", kept_by_0_2("ab/base"), kept_by_0_2("ab/new")}).code == 1);
  CHECK_HAS(page_of({kept_by_0_2("ab")}), "regression");
  const std::string sweep = page_of({kept_by_0_2("sweep")});
  for (const char* part : {"ms=10", "ms=20", "-50.0%"}) CHECK_HAS(sweep, part);
}

TEST_CASE("the folders of 0.3's ab and sweep open whole, with the function that was blamed") {
  CHECK(check_trials_open_whole(kept_by_0_3("")) == 10);
  CHECK(json_from({"summary", kept_by_0_3("ab")}).at("runs").size() == 8);
  CHECK(command({"compare", kept_by_0_3("ab/base"), kept_by_0_3("ab/new")}).code == 1);
  const std::string ab = page_of({kept_by_0_3("ab")});
  for (const char* part : {"regression", "-62.5%", "model::Layer::multiply", "+7.388 ms",
                           "planted_trainer.cpp:28", "./planted --multiply 9000"})
    CHECK_HAS(ab, part);
  const std::string sweep = page_of({kept_by_0_3("sweep")});
  for (const char* part : {"work=1000", "work=2000", "-50.0%"}) CHECK_HAS(sweep, part);
}

TEST_CASE(
    "a baseline saved by the first release passes the same training, unless its figure has changed "
    "its meaning") {
  const Folder folder;
  const auto train = [&](const char* name, int rank, int world_size, Duration time, double loss) {
    Logger rig(folder / "log", rank, world_size);
    rig.options.name = name;
    rig.options.warmup_steps = 10;
    rig.open();
    for (int number = 1; number <= 30; ++number) {
      auto step = rig.meter.step(32);
      rig.wait(time);
      step.metric("loss", number % 10 == 0 ? loss : loss + 1);
    }
    const auto pause = rig.meter.pause("eval");
    if (world_size == 2 && rank == 0) rig.wait(200ms);
  };
  train("single", 0, 1, 10ms, 2);
  train("pair", 0, 2, 10ms, 2);
  train("pair", 1, 2, 20ms, 6);
  CHECK(command({"compare", kept("baseline.json"), folder / "log", "--name", "single"}).code == 0);
  for (const char* flag : {"--name=pair", "--max-loss-rise=1%"}) {
    const Outcome outcome = command({"compare", kept("baseline.json"), folder / "log", flag});
    CHECK(outcome.code == 4);
    CHECK_HAS(outcome.out, "Save it again");
  }
}

TEST_CASE("every released flag is still there") {
  const std::string text = "--keyword --unit --time-unit --lines --skip ";
  const std::string judged = text + "--metric --tolerance --name --loss ";
  const std::string verdict =
      "--max-loss-rise --max-memory-rise --scaling --min-efficiency --allow-inconclusive --json "
      "--markdown --junit";
  const Variables flags{
      {"summary", text + "--json --markdown --min-ips --max-reader-share"},
      {"compare", judged + "--last " + verdict},
      {"ab", judged +
                 "--budget --pairs --steps --out --whole-runs --turn-ms --no-stacks --same-loss " +
                 verdict},
      {"history", judged + "--by --alert --json --markdown"},
      {"watch",
       "--hang-after --name --once --json --stop-on-hang --trace --tensorboard --prometheus "
       "--every"},
      {"goodput", "--name --json --markdown"},
      {"report", judged + "--last --max-loss-rise --max-memory-rise --by -o --output --baseline"},
      {"export", text + "--format -o --output --metric"},
      {"sweep", text + "--env --param --threads --repeat --steps --timeout --out --name --metric "
                       "--json"},
      {"profile",
       "--steps -o --output --nsys --ncu --print --stacks --rate --name --json --markdown"},
      {"tipc",
       "--filename --speed_log_file --keyword --separator --position --range --skip_steps "
       "--model_mode --device_num --speed_unit --ips_unit --convergence_key --keyword_loss "
       "--base_batch_size --model_name --fp_item --run_mode --no-trim --legacy --gpu_num --index "
       "--direction_id --mission_name --log_with_profiler --profiler_path --is_large_model "
       "--run_process_type"}};
  for (const auto& [name, list] : flags) {
    const std::string help = replaced(command({name, "--help"}).out, ",", " ");
    for (const std::string& flag : lines_of(replaced(list, " ", "\n")))
      CHECK_HAS(help, ' ' + flag + ' ');
  }
}
