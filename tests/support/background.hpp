// A child process that runs beside the test.
#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "support/process.hpp"

namespace test {

/// Waits for up to half a minute.
template <class Test>
bool comes_true(Test test) {
  for (int look = 0; look < 1500; ++look) {
    if (test()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

/// Owns the child and its process group, which are killed with it.
class Background {
 public:
  explicit Background(const std::function<void()>& body) {
    std::fflush(nullptr);
    pid_ = fork();
    if (pid_ != 0) return;
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(creat((folder_ / "out").c_str(), 0600), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    for (const int each : {SIGINT, SIGTERM}) std::signal(each, SIG_DFL);
    body();
    _exit(0);
  }

  explicit Background(Strings command)
      : Background([&] {
          std::vector<char*> words;
          for (std::string& word : command) words.push_back(word.data());
          words.push_back(nullptr);
          execvp(words[0], words.data());
        }) {}

  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  ~Background() {
    kill(-pid_, SIGKILL);
    if (!has_ended_) end(SIGKILL);
  }

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Both streams, so far.
  [[nodiscard]] std::string output() const { return read_file(folder_ / "out"); }
  [[nodiscard]] bool prints(const std::string& part) const {
    if (comes_true([&] { return occurrences(output(), part) > 0; })) return true;
    MESSAGE("'", part, "' is not in:\n", output());
    return false;
  }

  /// Returns its exit code, or minus the signal that ended it. Signal 0 only waits.
  int end(int signal) {
    int status = 0;
    kill(pid_, signal);
    waitpid(pid_, &status, 0);
    has_ended_ = true;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

 private:
  Folder folder_;
  pid_t pid_ = 0;
  bool has_ended_ = false;
};

/// For a `Background` body: says so, and stays.
[[noreturn]] inline void stay() {
  std::puts("ready");
  std::fflush(stdout);
  while (true) pause();
}

}  // namespace test
