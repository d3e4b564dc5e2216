// A trainer with a thread in a call that a stop would cut short. It exits 1 if that happens.
// Usage: waiting_trainer epoll|poll|recv|write [FROM-STEP]
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stepmeter/stepmeter.hpp>
#include <string>
#include <thread>
#include <vector>

namespace {

void expect(bool holds) {
  if (!holds) std::_Exit(1);
}

void write_for_ever(int pipe) {
  const std::vector<char> bytes(1 << 20);
  for (;;) expect(write(pipe, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()));
}

void read_slowly(int pipe) {
  for (std::array<char, 65536> bytes{};; usleep(1000))
    expect(read(pipe, bytes.data(), bytes.size()) > 0);
}

void start_waiting(const std::string& call) {
  std::array<int, 2> ends{};
  if (call == "epoll") {
    std::thread([poller = epoll_create1(0)] {
      for (epoll_event event{};;) expect(epoll_wait(poller, &event, 1, 1000) == 0);
    }).detach();
  } else if (call == "write") {
    expect(pipe(ends.data()) == 0);
    std::thread(write_for_ever, ends[1]).detach();
    std::thread(read_slowly, ends[0]).detach();
  } else {
    const timeval limit{1, 0};
    expect(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    std::thread([socket = ends[0], polls = call == "poll"] {
      pollfd readable{socket, POLLIN, 0};
      for (char byte = 0;;)
        expect(polls ? poll(&readable, 1, 1000) == 0
                     : recv(socket, &byte, 1, 0) < 0 && errno == EAGAIN);
    }).detach();
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  auto meter = stepmeter::open();
  for (int number = 1; number <= 60; ++number) {
    const auto step = meter.step(1);
    if (number == (argc > 2 ? std::stoi(argv[2]) : 1)) start_waiting(argv[1]);
    usleep(2000);
  }
  meter.finish();
  std::_Exit(0);
}
