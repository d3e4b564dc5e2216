#include "profile/stack_profile.hpp"

#include <cmath>

#include "log/result_file.hpp"
#include "output/terminal_text.hpp"
#include "process/given_files.hpp"
#include "process/trial_folders.hpp"
#include "process/watched_program.hpp"
#include "profile/function_tables.hpp"
#include "stacks/sampler.hpp"

namespace stepmeter::cli {
namespace {

std::string training_name(const ByName<Profile>& profiles) {
  Jobs jobs;
  for (const auto& [name, profile] : profiles) {
    Job& job = jobs.emplace_back();
    job.run.name = name;
    job.summary.steps = profile.samples.steps;
    for (const auto& [place, time] : profile.samples.times) {
      if (place.kind == TimeKind::step && place.phase != "reader")
        job.summary.batch_ns += std::llround(time.seconds * 1e9);
    }
  }
  const Job* job = training_job(jobs);
  return job != nullptr ? job->run.name : "";
}

}  // namespace

int profile_stacks(const ProfileRequest& request, const StackProfileOptions& options) {
  if (const std::string cause = why_no_sampling(); !cause.empty()) throw BadInput(cause);
  SamplerSettings settings;
  settings.period_seconds = 1 / options.samples_per_second;
  settings.name = options.name;
  if (!request.steps.empty()) settings.windows = windows_in(request.steps);
  const std::string path = request.output + ".folded";
  const Output folded(path, files_given_to(request.program));

  RelayOptions relay = options.relay;
  if (!relay.is_used() && settings.name.empty() && settings.windows.empty())
    relay.mode = RelayMode::beside_meters;
  WatchedProgram program(sampled({request.program, {}, relay}, settings));
  StackTable stacks;
  Sampler sampler(settings, stacks, [&] { return program.processes(); });
  ByName<Profile> profiles = sampler.sample_until([&] { return program.ending().has_value(); });
  const int code = program.wait().code;
  // The relay has said why it opened no meter.
  if (options.relay.is_used() && profiles.empty()) return code != 0 ? code : exit_unusable;
  const std::string& problem = sampler.problem();
  if (!problem.empty()) say(problem);
  const std::string name = training_name(profiles);
  if (profiles[name].samples.count == 0) {
    if (problem.empty())
      say("no sample fell into a measured step. Let the program run longer, or choose other "
          "--steps");
    return code != 0 ? code : exit_unusable;
  }
  const ProfileResult result = result_of(name, profiles[name], sampler.cost());
  print(options.json       ? profile_json(result)
        : options.markdown ? markdown_text(document_of(result))
                           : terminal_text(document_of(result)));
  folded.write(folded_text(profiles[name], settings.period_seconds));
  say("wrote " + path);
  return code;
}

}  // namespace stepmeter::cli
