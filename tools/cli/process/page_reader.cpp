#include "process/page_reader.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "log/json_reader.hpp"
#include "log/records.hpp"

namespace stepmeter::cli {
namespace {

using detail::PageLayout;
using detail::ScopeMark;

/// Null unless the file has a page's size, and is sure to keep it.
std::shared_ptr<const PageLayout> map_page([[maybe_unused]] const std::string& path) {
  void* memory = MAP_FAILED;
#ifdef F_GET_SEALS
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  const int seals = ::fcntl(file, F_GET_SEALS);
  struct stat status {};
  if (seals > 0 && (seals & F_SEAL_SHRINK) != 0 && ::fstat(file, &status) == 0 &&
      status.st_size == sizeof(PageLayout)) {
    memory = ::mmap(nullptr, sizeof(PageLayout), PROT_READ, MAP_PRIVATE, file, 0);
  }
  if (file >= 0) ::close(file);
#endif
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<const PageLayout*>(memory),
          [memory](const PageLayout* /*page*/) { ::munmap(memory, sizeof(PageLayout)); }};
}

template <std::size_t Size>
std::string text_in(const std::array<char, Size>& bytes, std::size_t from = 0) {
  const auto begin = bytes.begin() + std::min(from, Size);
  return {begin, std::find(begin, bytes.end(), '\0')};
}

bool is_outermost(ScopeKind kind) { return kind == ScopeKind::reader || kind == ScopeKind::step; }

bool is_possible(const detail::Progress& progress) {
  return progress.step >= 0 && progress.elapsed_ns >= 0 &&
         std::all_of(progress.points.begin(), progress.points.end(), [](const auto& point) {
           return std::min({point.steps, point.samples, point.batch_ns, point.paused_ns}) >= 0;
         });
}

std::optional<MemoryGrowth> growth_in(const detail::PageMemory& memory) {
  if (!is_finite(memory.bytes_per_step) || memory.bytes_per_step <= 0) return std::nullopt;
  if (memory.limit_step <= 0) return MemoryGrowth{memory.bytes_per_step, {}, {}};
  return MemoryGrowth{memory.bytes_per_step, text_in(memory.limit), memory.limit_step};
}

}  // namespace

std::vector<PageFile> pages_held_by(std::int64_t pid) {
  return memory_files_in(open_files_of(pid), detail::page_file_name);
}

std::vector<PageFile> memory_files_in(const std::vector<OpenFile>& files, const char* name) {
  const std::string target = fmt::format("/memfd:{} ", name);
  std::vector<PageFile> pages;
  for (const OpenFile& file : files) {
    struct stat status {};
    if (starts_with(file.target, target) && ::stat(file.link.c_str(), &status) == 0)
      pages.push_back({file.link, status.st_ino});
  }
  return pages;
}

// A private mapping shows the writer's stores for as long as it is not written to, and unlike a
// shared one it is allowed on sealed memory by all kernels.
PageReader::PageReader(const PageFile& file) : PageReader(map_page(file.path)) {}

PageReader::PageReader(std::shared_ptr<const PageLayout> page) : page_(std::move(page)) {
  const std::uint64_t layout = page_ ? page_->layout.load(std::memory_order_acquire) : 0;
  if (page_ && layout == 0) {
    problem_ = "that has not finished writing its page";
  } else if (layout != PageLayout::this_layout) {
    problem_ =
        "whose page is of another release of stepmeter. Watch it with that release, or by its log";
  } else {
    const std::string record = text_in(page_->run);
    Envelope envelope;
    if (read_json(record, envelope).kind != JsonResult::Kind::done ||
        read_json(record, run_).kind != JsonResult::Kind::done || envelope.rank < 0 ||
        !is_sound(run_)) {
      problem_ = "whose page is damaged";
    }
    run_.run = envelope.run;
    run_.rank = envelope.rank;
  }
}

std::string PageReader::log_path() const { return text_in(page_->log_path); }

bool PageReader::has_finished() const { return page_->ending.load(std::memory_order_acquire) != 0; }

std::int64_t PageReader::thread() const { return page_->thread.load(std::memory_order_relaxed); }

std::uint64_t PageReader::mark_count() const {
  return page_->mark_count.load(std::memory_order_acquire);
}

std::vector<ScopeMark> PageReader::marks_between(std::uint64_t begin, std::uint64_t end) const {
  const auto& ring = page_->marks;
  begin = end - std::min<std::uint64_t>(end - begin, ring.size());
  std::vector<ScopeMark> marks;
  for (std::uint64_t at = begin; at != end; ++at) marks.push_back(ring[at % ring.size()]);
  std::atomic_thread_fence(std::memory_order_acquire);
  const std::uint64_t reach = page_->mark_count.load(std::memory_order_relaxed) + 1 - begin;
  const std::uint64_t overwritten =
      std::min<std::uint64_t>(reach - std::min<std::uint64_t>(reach, ring.size()), marks.size());
  marks.erase(marks.begin(), marks.begin() + static_cast<std::ptrdiff_t>(overwritten));
  return marks;
}

std::vector<ScopeMark> PageReader::last_marks() const {
  std::vector<ScopeMark> marks;
  // The writer may lap a reader that is put off its CPU.
  for (int attempt = 0; attempt < 8 && marks.empty(); ++attempt)
    marks = marks_between(0, mark_count());
  return marks;
}

std::int64_t PageReader::step_at(const ScopeMark& mark) const {
  constexpr std::uint64_t step_mask = ~std::uint64_t{0} >> ScopeMark::step_shift;
  // A `sync` before the first step belongs to the step before it.
  std::int64_t step = run_.options.first_step - 1;
  add_to(step, static_cast<std::int64_t>(
                   ((mark.code >> ScopeMark::step_shift) - static_cast<std::uint64_t>(step)) &
                   step_mask));
  return step;
}

Scope PageReader::scope_at(const ScopeMark& mark) const {
  constexpr std::uint64_t scope_mask = (std::uint64_t{1} << ScopeMark::step_shift) - 1;
  return {static_cast<ScopeKind>(mark.code % ScopeMark::resumes),
          name_at((mark.code & scope_mask) >> 4U),
          step_at(mark),
          to_seconds(mark.ns),
          {}};
}

std::string PageReader::name_at(std::size_t place) const {
  constexpr std::size_t longest_name = 200;
  const std::string name = text_in(page_->names, place).substr(0, longest_name);
  return name.empty() ? "unnamed" : name;
}

std::vector<Scope> PageReader::replay(const std::vector<ScopeMark>& marks,
                                      std::vector<Scope>& ended) const {
  std::vector<Scope> open;
  for (const ScopeMark& mark : marks) {
    Scope scope = scope_at(mark);
    const bool goes_back = (mark.code & ScopeMark::resumes) != 0 || is_outermost(scope.kind);
    const auto is_same = [&](const Scope& other) {
      return other.kind == scope.kind && other.step == scope.step && other.name == scope.name;
    };
    for (; goes_back && !open.empty() && !is_same(open.back()); open.pop_back()) {
      open.back().end = scope.begin;
      ended.push_back(std::move(open.back()));
    }
    if (!goes_back || open.empty()) open.push_back(std::move(scope));
  }
  return open;
}

std::vector<Scope> PageReader::latest_scopes() const {
  std::vector<Scope> scopes;
  for (Scope& open : replay(last_marks(), scopes)) scopes.push_back(std::move(open));
  return scopes;
}

// A meter that is stopped or dead in the middle of an update keeps its earlier figures.
void PageReader::read_progress(LiveMeter& meter) const {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint64_t version = page_->progress_version.load(std::memory_order_acquire);
    const detail::Progress copy = page_->progress;
    const detail::PageMemory memory = page_->memory;
    std::atomic_thread_fence(std::memory_order_acquire);
    if (version % 2 != 0 || version != page_->progress_version.load(std::memory_order_relaxed))
      continue;
    if (is_possible(copy)) meter.progress = copy;
    if (memory.bytes > 0) meter.summary.memory_bytes = memory.bytes;
    meter.summary.memory_growth = growth_in(memory);
    return;
  }
}

LongestScopes PageReader::longest() const {
  LongestScopes longest;
  longest.any = to_seconds(page_->longest_ns.load(std::memory_order_relaxed));
  if (const std::int64_t ns = page_->longest_step_ns.load(std::memory_order_relaxed); ns > 0)
    longest.step = to_seconds(ns);
  for (const detail::LongestPause& pause : page_->longest_pauses) {
    const std::uint32_t name = pause.name.load(std::memory_order_acquire);
    if (name == 0) break;
    longest.pauses[name_at(name)] = to_seconds(pause.ns.load(std::memory_order_relaxed));
  }
  return longest;
}

void PageReader::read(LiveMeter& meter) const {
  const std::uint32_t ending = page_->ending.load(std::memory_order_acquire);
  if (ending != 0) {
    meter.state = MeterState::finished;
    meter.summary.status =
        static_cast<Status>(std::min(ending - 1, static_cast<std::uint32_t>(Status::incomplete)));
    meter.summary.status_given = page_->status_given.load(std::memory_order_relaxed) != 0;
  }
  meter.take_exit_code(page_->exit_code.load(std::memory_order_acquire));
  read_progress(meter);
  meter.completed_step = page_->completed.load(std::memory_order_relaxed) != 0;
  std::vector<ScopeMark> marks = last_marks();
  if (marks.empty()) return;
  meter.active_at = to_seconds(marks.back().ns);
  const auto begins_step = [](const ScopeMark& mark) {
    return is_outermost(
        static_cast<ScopeKind>(mark.code & (ScopeMark::resumes | (ScopeMark::resumes - 1))));
  };
  const auto last_begin = std::find_if(marks.rbegin(), marks.rend(), begins_step);
  if (last_begin != marks.rend()) marks.erase(marks.begin(), std::prev(last_begin.base()));
  std::vector<Scope> ended;
  meter.scopes = replay(marks, ended);
  meter.pause.reset();
  for (const Scope& scope : meter.scopes) {
    if (scope.kind == ScopeKind::pause || scope.kind == ScopeKind::first_pause)
      meter.pause = {scope.name, scope.kind == ScopeKind::first_pause};
  }
  const Scope& outermost = meter.scopes[0];
  meter.took_step = meter.completed_step || outermost.kind != ScopeKind::reader ||
                    outermost.step > run_.options.first_step;
}

}  // namespace stepmeter::cli
