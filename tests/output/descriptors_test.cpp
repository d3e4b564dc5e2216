// The meter writes to, and closes, only files that it opened, and leaves the program descriptors.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <deque>
#include <filesystem>

#include "support/process.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

constexpr int descriptors_taken = 16;

/// As a daemon does, it closes all descriptors from `first` on. Then each number gets a data file.
void replace_descriptors(const Folder& folder, int first, int flags = O_WRONLY) {
  for (int descriptor = first; descriptor < 256; ++descriptor) close(descriptor);
  for (int descriptor = first; descriptor < descriptors_taken; ++descriptor) {
    const std::string path = folder / ("data" + std::to_string(descriptor));
    if (::open(path.c_str(), flags | O_CREAT, 0600) != descriptor) _exit(1);
  }
}

void save_data(int first) {
  for (int descriptor = first; descriptor < descriptors_taken; ++descriptor) {
    if (write(descriptor, "weights", 7) != 7) _exit(2);
  }
}

void check_data(const Folder& folder, int first) {
  for (int descriptor = first; descriptor < descriptors_taken; ++descriptor)
    CHECK(read_file(folder / ("data" + std::to_string(descriptor))) == "weights");
}

}  // namespace

TEST_CASE("after a program closes its descriptors, its own files are untouched and ours whole") {
  for (const int first : {0, 3}) {
    const Folder folder;
    const Outcome outcome = in_child([&] {
      std::filesystem::current_path(folder.path());
      Rig rig;
      rig.options.text = "stderr";
      rig.options.log_path = "log";
      rig.options.trace_path = "trace";
      rig.options.profile = "5:25";
      rig.open();
      rig.steps(15, 1, 1ms);
      std::filesystem::current_path("/");
      replace_descriptors(folder, first);
      rig.steps(20, -1, 1ms);  // With a warning.
      rig.meter.finish();
      save_data(first);
      _exit(0);
    });
    CHECK(outcome.code == 0);
    check_data(folder, first);
    CHECK(records_of(read_file(folder / "log"), "interval").size() == 6);
    CHECK(summary_in(folder / "log").at("steps") == 15);
    CHECK(Json::parse(read_file(folder / "trace")).at("traceEvents").size() == 3 + 1 + 2 * 20);
  }
}

TEST_CASE("a file of the program is not taken for the log, by its inode or by a path to it") {
  const Folder folder;
  std::string path = folder / "log";
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  SUBCASE("the inode of a deleted log") {}
  SUBCASE("the log's descriptor, of a file") { path = "/dev/fd/9"; }
  SUBCASE("the log's descriptor, of a pipe") { path = "/dev/fd/8"; }
  const Outcome outcome = in_child([&] {
    dup2(ends[1], 8);
    dup2(::open((folder / "log").c_str(), O_WRONLY | O_CREAT, 0600), 9);
    Rig rig;
    rig.options.log_path = path;
    rig.open();
    unlink((folder / "log").c_str());
    replace_descriptors(folder, 3, O_WRONLY | O_APPEND);
    rig.steps(20, 1, 1ms);
    rig.meter = {};
    save_data(3);
    std::exit(3);  // The exit code is logged too.
  });
  for (const int end : ends) close(end);
  CHECK(outcome.code == 3);
  check_data(folder, 3);
}

TEST_CASE("the text follows stdout and stderr if both are redirected to one file") {
  const Folder folder;
  in_child([&] {
    Rig rig;
    rig.options.text = "stderr";
    rig.open();
    dup2(::open((folder / "out").c_str(), O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    rig.steps(20, 1, 1ms);
  });
  CHECK(occurrences(read_file(folder / "out"), "global step") == 2);
}

TEST_CASE("1,100 meters leave the program most of its 1,024 descriptors, and lose no record") {
  const Folder folder;
  const Outcome outcome = in_child([&] {
    const rlimit limit{1024, 1024};
    setrlimit(RLIMIT_NOFILE, &limit);
    std::deque<Rig> rigs(1100);
    for (Rig& rig : rigs) {
      rig.options.log_path = folder / "log";
      rig.open();
      rig.steps(10, 1, 1ms);
    }
    std::vector<std::FILE*> files;
    while (std::FILE* file = std::fopen("/dev/null", "r")) files.push_back(file);
    std::printf("%zu", files.size());
    for (std::FILE* file : files) std::fclose(file);
  });
  CHECK(outcome.err.empty());
  CHECK(std::stoi(outcome.out) > 750);
  const std::string log = read_file(folder / "log");
  CHECK(occurrences(log, R"("type":"interval")") == 1100);
  CHECK(occurrences(log, R"("type":"summary")") == 1100);
}

TEST_CASE("a meter keeps none of a program's last descriptors") {
  const Folder folder;
  const Outcome outcome = in_child([&] {
    const rlimit limit{64, 64};
    setrlimit(RLIMIT_NOFILE, &limit);
    while (dup(STDIN_FILENO) < 60) {
    }
    Rig rig;
    rig.options.log_path = folder / "log";
    rig.open();
    rig.steps(20, 1, 1ms);
    std::printf("%d", dup(STDIN_FILENO));
  });
  CHECK(outcome.out == "61");
  CHECK(summary_in(folder / "log").at("steps") == 20);
}
