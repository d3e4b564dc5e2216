// The library leaves the program that hosts it as it found it.
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

struct BufferedSink : stepmeter::Sink {
  explicit BufferedSink(const std::string& path) : stream(path) {}
  void on_run(const stepmeter::Run& /*run*/) override { stream << "began\n"; }
  std::ofstream stream;
};

struct ThrowingSink : stepmeter::Sink {
  void on_interval(const stepmeter::Interval& /*interval*/) override {
    throw std::runtime_error("no");
  }
};

struct KeepingSink : stepmeter::Sink {
  void on_run(const stepmeter::Run& given) override { run = &given; }
  const stepmeter::Run* run = nullptr;
};

struct FindingProbe : stepmeter::Probe {
  void on_summary(stepmeter::Summary& summary) override {
    summary.findings.push_back({"mine", "quiet"});
    summary.findings.push_back({"other", "loud"});
  }
};

}  // namespace

TEST_CASE_FIXTURE(Rig, "a forked child runs no destructor of a callback") {
  const Folder folder;
  options.sinks = {std::make_shared<BufferedSink>(folder / "out")};
  open();
  options.sinks.clear();
  in_child([&] { meter = {}; });
  meter = {};
  CHECK(read_file(folder / "out") == "began\n");
}

TEST_CASE_FIXTURE(Rig, "each sink that throws is reported, once") {
  options.sinks = {std::make_shared<ThrowingSink>(), std::make_shared<ThrowingSink>()};
  open();
  steps(30, 1, 1ms);
  const stepmeter::Summary summary = finish();
  REQUIRE(summary.findings.size() == 2);
  CHECK_HAS(summary.findings[0].message, "Options::sinks[0]");
  CHECK_HAS(summary.findings[1].message, "Options::sinks[1]");
}

TEST_CASE_FIXTURE(Rig, "the run that a sink is given lives as long as the meter") {
  const auto sink = std::make_shared<KeepingSink>();
  options.sinks = {sink};
  options.name = "a name too long to be kept within its string";
  open();
  steps(30, 1, 1ms);
  finish();
  CHECK(sink->run->name == options.name);
}

TEST_CASE_FIXTURE(Rig, "quiet silences a finding of the program's own probe") {
  options.quiet += ",mine";
  options.probes = {std::make_shared<FindingProbe>()};
  open();
  finish();
  REQUIRE(seen->summaries.at(0).findings.size() == 1);
  CHECK(seen->summaries[0].findings[0].id == "other");
}

TEST_CASE("with stderr closed, no text lands in the file that takes its number") {
  const Folder folder;
  const Outcome outcome = in_child([&] {
    close(STDERR_FILENO);
    Rig rig;
    rig.options.text = "stderr";
    rig.options.log_path = folder / "log";
    rig.open();
    std::printf("%d", ::open((folder / "checkpoint").c_str(), O_WRONLY | O_CREAT, 0600));
    rig.steps(20, -1, 1ms);
  });
  CHECK(outcome.out == "2");
  CHECK(read_file(folder / "checkpoint").empty());
  CHECK(summary_in(folder / "log").at("steps") == 20);
}

TEST_CASE("a training thread can be cancelled") {
  const Folder folder;
  const auto train = [](void* path) -> void* {
    pthread_cancel(pthread_self());
    Rig rig;
    rig.options.log_path = *static_cast<std::string*>(path);
    rig.open();
    rig.steps(20, 1, 1ms);
    rig.meter.finish();
    std::putchar('a');
    pthread_testcancel();
    std::putchar('b');
    return nullptr;
  };
  const Outcome outcome = in_child([&] {
    std::string path = folder / "log";
    pthread_t thread{};
    pthread_create(&thread, nullptr, train, &path);
    pthread_join(thread, nullptr);
  });
  CHECK(outcome.code == 0);
  CHECK(outcome.out == "a");
  CHECK(summary_in(folder / "log").at("steps") == 20);
}

TEST_CASE_FIXTURE(Rig, "errno is as the program left it") {
  const Folder folder;
  options.log_path = folder / "new/log";
  errno = EDOM;
  open();
  steps(20, 1, 1ms);
  meter.finish();
  const int after = errno;
  CHECK(after == EDOM);
}
