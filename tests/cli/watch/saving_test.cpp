// What counts as saving, by real processes that write at made-up times.
#include "process/saving.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "support/background.hpp"

using namespace test;

namespace {

constexpr std::size_t burst_bytes = 4'000'000;

void write_burst(int file, std::size_t bytes = burst_bytes) {
  const std::string block(bytes, 'x');
  if (write(file, block.data(), bytes) != static_cast<ssize_t>(bytes)) _exit(1);
}

char* map_burst(int file) {
  return static_cast<char*>(
      mmap(nullptr, burst_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

/// A process with an open file, that is looked at before it acts at time 0, and a second later.
class LookedAtWriter {
 public:
  using Act = std::function<void(int file)>;

  LookedAtWriter(const std::string& path, const Act& prepare, const Act& act)
      : process_([&] {
          const int file = open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600);
          unlink(path.c_str());
          prepare(file);
          std::puts("prepared");
          std::fflush(stdout);
          while (!std::filesystem::exists(folder_ / "go")) usleep(5000);
          act(file);
          stay();
        }) {
    REQUIRE(process_.prints("prepared"));
    saves_at(0);
    folder_.write("go", "");
    REQUIRE(process_.prints("ready"));
    saves_at(1);
  }

  bool saves_at(double now) {
    saving_.look(now, {process_.pid()});
    return saving_.goes_on_at(now);
  }

 private:
  Folder folder_;
  Background process_;
  stepmeter::cli::Saving saving_{10};
};

void prepare_nothing(int /*file*/) {}

/// As on a slow disk: the call waits for an answer that nobody gives.
bool make_fsync_wait() {
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fsync, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{steps.size(), steps.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter) >=
             0;
}

}  // namespace

TEST_CASE("four megabytes are a save for four seconds, however they reach a disk or tmpfs") {
  const Folder folder;
  const auto resize = [](int file) {
    if (ftruncate(file, burst_bytes) != 0) _exit(1);
  };
  for (const std::string& path :
       {folder / "model", "/dev/shm/stepmeter-" + std::to_string(getpid())}) {
    const auto check = [&](const std::string& way, const LookedAtWriter::Act& prepare,
                           const LookedAtWriter::Act& act) {
      INFO(path, ": ", way);
      LookedAtWriter writer(path, prepare, act);
      CHECK(writer.saves_at(4));
      CHECK_FALSE(writer.saves_at(12));
    };
    check("write", prepare_nothing, [](int file) { write_burst(file); });
    check(
        "over the old bytes", [](int file) { write_burst(file), lseek(file, 0, SEEK_SET); },
        [](int file) { usleep(20'000), write_burst(file); });
    check("a mapping whose file is closed", resize, [](int file) {
      char* bytes = map_burst(file);
      close(file);
      std::memset(bytes, 1, burst_bytes);
    });
    check("a mapping that is gone again", resize,
          [](int file) { munmap(std::memset(map_burst(file), 1, burst_bytes), burst_bytes); });
  }
}

TEST_CASE("a file in tmpfs that a child wrote between two looks is a save") {
  const std::string path = "/dev/shm/stepmeter-" + std::to_string(getpid());
  // Only the host's total tells of it, and other tests may lower that meanwhile.
  CHECK(comes_true([&] {
    return LookedAtWriter(path, prepare_nothing,
                          [](int file) {
                            map_burst(file);  // It keeps the file.
                            if (fork() == 0) write_burst(file), _exit(0);
                            wait(nullptr);
                            close(file);
                          })
        .saves_at(3);
  }));
}

TEST_CASE("megabytes to a pipe, a socket or /dev/null, beside lines to a long log, are no save") {
  const Folder folder;
  const auto chatter = [](int log) {
    std::array<int, 2> to_pipe{};
    std::array<int, 2> to_socket{};
    if (pipe(to_pipe.data()) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, to_socket.data()) != 0)
      _exit(1);
    std::array<char, 4000> bytes{};
    for (int count = 0; count < 1000; ++count) {
      write_burst(to_pipe[1], bytes.size());
      write_burst(to_socket[1], bytes.size());
      if (read(to_pipe[0], bytes.data(), bytes.size()) +
              read(to_socket[0], bytes.data(), bytes.size()) <=
          0)
        _exit(1);
    }
    write_burst(open("/dev/null", O_WRONLY));
    for (int line = 0; line < 10; ++line) write_burst(log, 100);
  };
  // Another test may fill a tmpfs meanwhile.
  bool saves = true;
  for (int attempt = 0; attempt < 5 && saves; ++attempt)
    saves = LookedAtWriter(
                folder / "log", [](int log) { write_burst(log); }, chatter)
                .saves_at(1.5);
  CHECK_FALSE(saves);
}

TEST_CASE("a wait in fsync is part of a save, for as long as its bytes may take") {
  if (missing(in_child([] { _exit(make_fsync_wait() ? 0 : 1); }).code == 0, "seccomp")) return;
  const Folder folder;
  const auto write_much = [](int file) { write_burst(file, 30'000'000); };
  CHECK_FALSE(LookedAtWriter(folder / "model", prepare_nothing, write_much).saves_at(30));
  LookedAtWriter writer(folder / "model", prepare_nothing, [&](int file) {
    write_much(file);
    make_fsync_wait();
    std::puts("ready");
    std::fflush(stdout);
    fsync(file);
  });
  CHECK(comes_true([&] { return writer.saves_at(30); }));
  CHECK_FALSE(writer.saves_at(60));
}
