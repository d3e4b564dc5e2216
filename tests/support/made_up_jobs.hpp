// Jobs whose true figures a test knows, logged by real meters.
#pragma once

#include <ctime>
#include <random>

#include "support/command.hpp"

namespace test {

/// The same log, as if its run had begun so many seconds into 2026.
inline std::string started_at(std::string log, std::int64_t seconds) {
  const std::time_t time = 1'767'225'600 + seconds;
  std::string text(27, ' ');
  std::tm parts{};
  text.resize(std::strftime(text.data(), text.size(), "%FT%T.000000", gmtime_r(&time, &parts)));
  const std::string key = R"("started":")";
  return log.replace(log.find(key) + key.size(), text.size(), text);
}

inline std::string on_a_real_clock(const std::string& log) {
  return replaced(log, R"("clock":"manual")", R"("clock":"steady")");
}

inline std::string without_last_line(const std::string& text) {
  return text.substr(0, text.rfind('\n', text.size() - 2) + 1);
}

/// Its steps have 32 samples each, and the first ten are warm-up.
struct MadeUpRun {
  std::string name = "train";
  int rank = 0;
  int world_size = 1;
  int first_step = 1;
  int steps = 110;
  Duration step_time = 10ms;
  std::int64_t start_seconds = 0;
  std::function<double(int)> loss_at = [](int) { return 2.0; };
  std::function<bool(int)> aborts = [](int) { return false; };
  std::function<void(stepmeter::Options&)> adjust = [](stepmeter::Options&) {};
  std::function<void(Rig&, int)> before_step = [](Rig&, int) {};
  std::function<void(Rig&)> at_end = [](Rig&) {};

  [[nodiscard]] std::string log() const {
    const Folder folder;
    Logger rig(folder / "log", rank, world_size);
    rig.options.name = name;
    rig.options.warmup_steps = 10;
    rig.options.first_step = first_step;
    adjust(rig.options);
    rig.open();
    for (int number = first_step; number < first_step + steps; ++number) {
      before_step(rig, number);
      auto step = rig.meter.step(32);
      rig.wait(step_time);
      step.metric("loss", loss_at(number));
      if (aborts(number)) step.discard();
    }
    at_end(rig);
    rig.meter.finish();
    return started_at(read_file(folder / "log"), start_seconds);
  }

  /// Without its summary. It is best given whole intervals.
  [[nodiscard]] std::string killed_log() const { return without_last_line(log()); }

  /// The log of each rank, after `vary` has changed it.
  [[nodiscard]] Strings rank_logs(const std::function<void(MadeUpRun&)>& vary = {}) const {
    Strings logs;
    for (int each = 0; each < world_size; ++each) {
      MadeUpRun run = *this;
      run.rank = each;
      if (vary) vary(run);
      logs.push_back(run.log());
    }
    return logs;
  }
};

/// An attempt at the steps `first` to `last`, which take a second each.
inline MadeUpRun attempt_at(int first, int last, std::int64_t start_seconds) {
  MadeUpRun run;
  run.first_step = first;
  run.steps = last - first + 1;
  run.step_time = 1s;
  run.start_seconds = start_seconds;
  return run;
}

/// It is killed, and has a learning rate and a job id as its tags.
inline std::string tagged_log(MadeUpRun run, const char* rate, const char* id) {
  run.adjust = [=](stepmeter::Options& options) { options.tags = {{"lr", rate}, {"id", id}}; };
  return run.killed_log();
}

/// Each has two attempts. The second ones share a job id, and so do the first.
inline Strings two_trainings_in_one_allocation() {
  return {tagged_log(attempt_at(1, 60, 0), "1", "a"), tagged_log(attempt_at(1, 70, 100), "2", "a"),
          tagged_log(attempt_at(51, 80, 200), "1", "b"),
          tagged_log(attempt_at(51, 100, 300), "2", "b")};
}

inline void evaluate(Rig& rig, Duration length, double accuracy) {
  auto pause = rig.meter.pause("eval");
  rig.wait(length);
  pause.metric("accuracy", accuracy);
}

/// Writes `NAME/0.jsonl`, `NAME/1.jsonl` and so on, and returns the path of `NAME`.
inline std::string write_logs(const Folder& folder, const std::string& name, const Strings& logs) {
  for (std::size_t at = 0; at < logs.size(); ++at)
    folder.write(name + '/' + std::to_string(at) + ".jsonl", logs[at]);
  return folder / name;
}

/// What lies in a results folder beside the logs.
inline void litter(const Folder& folder, const std::string& name) {
  std::mt19937 random(1);
  std::string bytes(100'000, ' ');
  for (char& byte : bytes) byte = static_cast<char>(random());
  folder.write(name + "/model.tar.gz", "\x1f\x8b\x08" + bytes);
  folder.write(name + "/model.onnx", bytes);
  folder.write(name + "/tokens.u16", std::string("a\0b\0c\0d\0e\0f\0", 12));
  folder.write(name + "/config.json", "{\n  \"runs\": [1, 2],\n  \"lr\": 0.1\n}\n");
  folder.write(name + "/metrics.jsonl", "{\"step\":1,\"loss\":2.5}\n{\"step\":2,\"loss\":2.4}\n");
  folder.write(name + "/lost+found/#12", bytes);
  folder.write(name + "/NOTES", "Tonight's runs.\n");
}

/// Runs the command with a file on its standard input, through a pipe.
inline Outcome piped(const std::string& path, Strings words) {
  words.insert(words.begin(), {"sh", "-c", R"(cat "$0" | "$@")", path, program("stepmeter")});
  return run(words);
}

/// Of each job in `summary --json`, oldest first.
inline Json each_job(const std::string& path, const char* key) {
  const Json summary = json_from({"summary", path});
  Json values = Json::array();
  for (const Json& job : summary.at("runs")) values.push_back(job.at(key));
  return values;
}

}  // namespace test
