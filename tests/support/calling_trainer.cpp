// A trainer whose threads each make one kind of call that a signal or a stop would cut short. It
// says whether all returned what they do undisturbed. Usage: calling_trainer STEPS
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <list>
#include <stepmeter/stepmeter.hpp>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr ssize_t bytes = 4 << 20;
constexpr timespec moment{0, 300'000};

/// It gets a buffer of `bytes`, and returns whether the result was the right one.
using Call = std::function<bool(char*)>;

std::list<std::atomic<int>> counts;

/// With work between the calls, so that the thread's timer often runs out just before one.
void repeat(const char* name, const Call& call) {
  std::thread([name, call, &count = counts.emplace_back(0)] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (std::vector<char> buffer(bytes); call(buffer.data()); ++count) {
      for (volatile int work = 0; work < 100'000;) work = work + 1;
    }
    std::printf("failed: %s\n", name);
    std::fflush(stdout);
    std::_Exit(1);
  }).detach();
}

std::array<int, 2> new_pipe() {
  std::array<int, 2> ends{};
  return pipe(ends.data()) == 0 ? ends : std::array{-1, -1};
}

std::array<int, 2> new_sockets() {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  return ends;
}

int new_file() {
  const int file = memfd_create("data", 0);
  return fallocate(file, 0, 0, bytes) == 0 ? file : -1;
}

template <class Transfer>
bool moves_message(char* data, Transfer transfer) {
  std::array<iovec, 2> pieces{{{data, 4}, {data + 4, bytes - 4}}};
  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = pieces.size();
  return transfer(message) == bytes;
}

void start_streams() {
  const auto plain = new_pipe();
  const auto gathered = new_pipe();
  const auto sockets = new_sockets();
  const auto messages = new_sockets();
  repeat("write", [=](char* data) { return write(plain[1], data, bytes) == bytes; });
  repeat("fread", [stream = fdopen(plain[0], "r")](char* data) {
    return std::fread(data, 1, bytes, stream) == bytes;
  });
  repeat("writev", [=](char* data) {
    return moves_message(data,
                         [&](msghdr& message) { return writev(gathered[1], message.msg_iov, 2); });
  });
  repeat("read", [=](char* data) { return read(gathered[0], data, bytes) > 0; });
  repeat("send", [=](char* data) { return send(sockets[1], data, bytes, 0) == bytes; });
  repeat("recv", [=](char* data) { return recv(sockets[0], data, bytes, MSG_WAITALL) == bytes; });
  repeat("sendmsg", [=](char* data) {
    return moves_message(data, [&](msghdr& message) { return sendmsg(messages[1], &message, 0); });
  });
  repeat("recvmsg", [=](char* data) {
    return moves_message(
        data, [&](msghdr& message) { return recvmsg(messages[0], &message, MSG_WAITALL); });
  });
}

void start_files() {
  const int from = new_file();
  repeat("getrandom", [](char* data) { return getrandom(data, bytes, 0) == bytes; });
  repeat("urandom", [file = open("/dev/urandom", O_RDONLY)](char* data) {
    return read(file, data, bytes) == bytes;
  });
  repeat("pread", [=](char* data) { return pread(from, data, bytes, 0) == bytes; });
  repeat("sendfile", [=, to = new_file()](char*) {
    off_t offset = lseek(to, 0, SEEK_SET);
    return sendfile(to, from, &offset, bytes) == bytes;
  });
  repeat("copy_file_range", [=, to = new_file()](char*) {
    std::array<off64_t, 2> offsets{};
    return copy_file_range(from, offsets.data(), to, &offsets[1], bytes, 0) == bytes;
  });
}

void start_waits() {
  const int silent = new_sockets()[0];
  const timeval limit{0, 300};
  setsockopt(silent, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  repeat("recv with a limit",
         [=](char* data) { return recv(silent, data, 1, 0) < 0 && errno == EAGAIN; });
  repeat("epoll_wait", [poller = epoll_create1(0)](char*) {
    epoll_event event{};
    return epoll_wait(poller, &event, 1, 1) == 0;
  });
  repeat("poll", [](char*) { return poll(nullptr, 0, 1) == 0; });
  repeat("ppoll", [](char*) {
    const sigset_t none{};
    return ppoll(nullptr, 0, &moment, &none) == 0;
  });
  repeat("pselect",
         [](char*) { return pselect(0, nullptr, nullptr, nullptr, &moment, nullptr) == 0; });
  repeat("nanosleep", [](char*) { return nanosleep(&moment, nullptr) == 0; });
  repeat("sigtimedwait", [](char*) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    sigdelset(&blocked, SIGCHLD);
    return sigismember(&blocked, SIGURG) == 1 && sigtimedwait(&blocked, nullptr, &moment) < 0 &&
           errno == EAGAIN;
  });
  repeat("sem_clockwait", [](char*) {
    sem_t never;
    sem_init(&never, 0, 0);
    timespec end{};
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_nsec = std::min(end.tv_nsec + moment.tv_nsec, 999'999'999L);
    return sem_clockwait(&never, CLOCK_MONOTONIC, &end) < 0 && errno == ETIMEDOUT;
  });
}

}  // namespace

int main(int argc, char** argv) {
  auto meter = stepmeter::open();
  start_streams();
  start_files();
  start_waits();
  for (int left = argc > 1 ? std::stoi(argv[1]) : 0; left > 0; --left) {
    const auto step = meter.step(1);
    usleep(2000);
  }
  for (const std::atomic<int>& count : counts) {
    while (count < 3) usleep(1000);
  }
  meter.finish();
  std::printf("%zu kinds of call returned what they should\n", counts.size());
  std::fflush(stdout);
  std::_Exit(0);
}
