// A plug-in that brings GNU's OpenMP runtime into a process, whichever compiler builds it.
#include <atomic>

// What g++ makes of `#pragma omp parallel`.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void GOMP_parallel(void (*work)(void*), void* data, unsigned threads, unsigned flags);

extern "C" int count_threads() {
  std::atomic<int> threads{0};
  GOMP_parallel([](void* count) { ++*static_cast<std::atomic<int>*>(count); }, &threads, 0, 0);
  return threads;
}
