#include "relay/program_meter.hpp"

#include "stepmeter/runtime.hpp"

namespace stepmeter::cli {

ProgramMeter::ProgramMeter(Options options, ProgramUsage& usage, std::int64_t start_ns)
    : usage_(usage), start_ns_(start_ns), probe_(std::make_shared<ProgramProbe>(usage, start_ns)) {
  static ProgramMeter* self = nullptr;
  self = this;
  advance_to(start_ns);
  options.clock = &clock_;
  options.unit = "steps";
  options.text = "off";
  options.quiet = "misuse";  // The program has made no call.
  detail::Build build = detail::build_with("", std::nullopt);
  build.adapt = [](Run& run, detail::Callbacks& callbacks) {
    using Total = std::optional<std::int64_t>;
    run.context.clock = "steady";
    callbacks.probes.all.at(0).object = std::static_pointer_cast<Probe>(self->probe_);
    callbacks.usage = {
        []() -> Total { return self->total(&UsageReading::cpu_ns); },
        []() -> Total { return self->total(&UsageReading::lead_wait_ns); },
        [] { return self->total(&UsageReading::at_ns), self->usage_.last().memory_bytes; },
        [] { return detail::memory_room_under("", std::to_string(self->usage_.lead_process())); }};
    callbacks.page.leave_thread_to([](const std::shared_ptr<detail::PageLayout>& page) {
      self->page_ = page;
      page->thread = self->usage_.lead_thread();
    });
  };
  meter_ = Meter(detail::start_engine(std::move(options), build));
}

void ProgramMeter::read_usage(std::int64_t at_ns) {
  usage_.read(at_ns);
  probe_->look();
  if (page_) page_->thread = usage_.lead_thread();
}

std::int64_t ProgramMeter::total(std::int64_t UsageReading::*which) {
  if (latest_line_ns_ > usage_.last().at_ns) read_usage(latest_line_ns_);
  return usage_.total_at(clock_.now().count(), which);
}

void ProgramMeter::take(const StepsDone& done, std::int64_t read_ns, const std::string& loss_name,
                        std::optional<double> loss) {
  // By the time that a line turns out to be the last, the program has ended and cannot be read. So
  // a reading is never older than a hundredth of the run.
  latest_line_ns_ = read_ns;
  if (100 * (read_ns - usage_.last().at_ns) >
      std::max<std::int64_t>(read_ns - start_ns_, 2'000'000'000))
    read_usage(read_ns);
  if (done.begins_epoch) {
    total(&UsageReading::at_ns);
    advance_to(read_ns);
    meter_.epoch(++epoch_);
  }
  const double step_ns = ratio(read_ns - done.since_ns, done.steps).value_or(0);
  for (std::int64_t left = done.steps - 1; left >= 0 && !meter_.done(); --left) {
    advance_to(read_ns - std::llround(static_cast<double>(left) * step_ns));
    Step step = meter_.tick(1);
    if (loss && left == 0) step.metric(loss_name, *loss);
  }
  latest_line_ns_ = 0;
  // A watcher must allow for the silence between two lines, however many steps it holds.
  longest_silence_ns_ = std::max(longest_silence_ns_, read_ns - done.since_ns);
  if (page_) page_->longest_ns = page_->longest_step_ns = longest_silence_ns_;
}

void ProgramMeter::end_step(std::int64_t at_ns) {
  usage_.read(at_ns);
  advance_to(at_ns);
  step_.end();
}

void ProgramMeter::close(const std::string& problem) {
  probe_->withhold_figures(problem);
  if (!problem.empty()) meter_.finish(Status::failed);
  meter_ = Meter();
}

}  // namespace stepmeter::cli
