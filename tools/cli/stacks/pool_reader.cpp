#include "stacks/pool_reader.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace stepmeter::cli {

using preload::Refusal;
using preload::SamplePool;
using preload::SampleSlot;

PoolReader::PoolReader(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  void* memory = MAP_FAILED;
  if (struct stat status{}; ::fstat(file, &status) == 0 && status.st_size == sizeof(SamplePool))
    memory = ::mmap(nullptr, sizeof(SamplePool), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (memory == MAP_FAILED) return;
  pool_ = {static_cast<SamplePool*>(memory),
           [](SamplePool* pool) { ::munmap(pool, sizeof(SamplePool)); }};
}

void PoolReader::take_samples(const OnSample& on_sample) {
  for (std::size_t at = 0; at < SamplePool::size; ++at) {
    SampleSlot& slot = pool_->slots[at];
    // Slots are taken from the first on, so none after this one has ever been used.
    if (slot.state == SampleSlot::State::free && slot.at_ns == 0) break;
    if (slot.state != SampleSlot::State::full) continue;
    ThreadState state{{},
                      {pool_->stacks[at].data(),
                       std::min<std::size_t>(slot.stack_bytes, preload::most_stack_bytes)}};
    std::copy(slot.registers.begin(), slot.registers.end(), state.registers.begin());
    on_sample(slot, state);
    slot.state = SampleSlot::State::free;
  }
}

std::string PoolReader::refusal() const {
  switch (pool_->refusal) {
    case Refusal::none: return "";
    case Refusal::uses_signal: return "handles SIGURG, which is the signal that takes the samples";
    case Refusal::has_io_uring: return "uses io_uring, whose waits a sample would cut short";
    case Refusal::no_timer: return "cannot get a timer for each thread. Raise `ulimit -i`";
    default: return "may not call process_vm_readv. Allow that in its seccomp profile";
  }
}

}  // namespace stepmeter::cli
