// The live page never harms a run, and nobody else can change it.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <filesystem>

#include "support/background.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

/// Its path in /proc; empty if the process has none.
std::string page_of_process(pid_t pid) {
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/fd")) {
    std::error_code closed;
    if (occurrences(std::filesystem::read_symlink(entry, closed), "memfd:stepmeter") > 0)
      return entry.path();
  }
  return "";
}

void make_fail(unsigned call) {
  std::array<sock_filter, 4> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    _exit(77);
}

}  // namespace

TEST_CASE("where the page cannot or may not be made, the run goes on in silence") {
  std::function<void()> prepare;
  SUBCASE("STEPMETER_LIVE=0") {
    prepare = [] { setenv("STEPMETER_LIVE", "0", 1); };
  }
  SUBCASE("ulimit -f") {
    prepare = [] {
      const rlimit limit{4096, 4096};
      setrlimit(RLIMIT_FSIZE, &limit);
    };
  }
  SUBCASE("no memfd_create") {
    prepare = [] { make_fail(SYS_memfd_create); };
  }
  SUBCASE("no fallocate") {
    prepare = [] { make_fail(SYS_fallocate); };
  }
  SUBCASE("no fchmod") {
    prepare = [] { make_fail(SYS_fchmod); };
  }
  const Outcome outcome = in_child([&] {
    prepare();
    Rig rig;
    rig.open();
    rig.steps(25, 4, 1ms);
    const bool has_page = !page_of_process(getpid()).empty();
    _exit(rig.meter.finish().samples == 100 && !has_page ? 0 : 1);
  });
  if (missing(outcome.code != 77, "seccomp")) return;
  CHECK(outcome.code == 0);
  CHECK(outcome.err.empty());
}

TEST_CASE("a program that closes all descriptors keeps the files that it opens next") {
  const Outcome outcome = in_child([] {
    Rig rig;
    rig.open();
    constexpr int most = 64;
    for (int descriptor = 3; descriptor < most; ++descriptor) dup2(STDIN_FILENO, descriptor);
    rig.steps(25, 4, 1ms);
    rig.meter.finish();
    for (int descriptor = 3; descriptor < most; ++descriptor) {
      if (fcntl(descriptor, F_GETFD) < 0) _exit(1);
    }
  });
  CHECK(outcome.code == 0);
}

TEST_CASE_FIXTURE(Rig, "the page can be read, but not written or cut, and goes with its meter") {
  open();
  const std::string path = page_of_process(getpid());
  REQUIRE(!path.empty());
  CHECK_HAS(read_file(path), R"("name":"train")");
  const int file = ::open(path.c_str(), O_RDWR);
  CHECK(write(file, "x", 1) < 0);
  CHECK(ftruncate(file, 0) < 0);
  CHECK(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, file, 0) == MAP_FAILED);
  close(file);
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms::owner_read);
  finish();
  CHECK(page_of_process(getpid()).empty());
}
