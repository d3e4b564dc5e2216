// Shows `stepmeter watch` what a meter is doing, by stores to shared memory.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/live/page_layout.hpp"
#include "stepmeter/log/json_writer.hpp"
#include "stepmeter/system/process.hpp"
#include "stepmeter/system/sealed_memory.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the page from `open` to `close`, and never reads from it. Without a page, and in a forked
/// child, which shares its parent's, every call does nothing.
class LivePage {
 public:
  LivePage() = default;
  /// `log_path` is absolute, or empty.
  LivePage(std::string log_path, ForkWatch fork_watch)
      : wanted_(true), fork_watch_(fork_watch), log_path_(std::move(log_path)) {}

  using PageTaker = void (*)(const std::shared_ptr<PageLayout>&);

  /// For steps that another process takes: `taker` gets the page, and keeps its `thread` up to
  /// date.
  void leave_thread_to(PageTaker taker) noexcept { taker_ = taker; }

  STEPMETER_COLD void open(const Run& run) {
    if (!wanted_) return;
    const std::string record = record_of(run);
    progress_ = ProgressKeeper(run.options);
    mapping_ =
        std::static_pointer_cast<PageLayout>(memory_.open(page_file_name, sizeof(PageLayout)));
    page_ = mapping_.get();
    if (page_ == nullptr) return;
    record.copy(page_->run.data(), page_->run.size() - 1);
    log_path_.copy(page_->log_path.data(), page_->log_path.size() - 1);
    page_->progress = progress_.progress();
    taker_ != nullptr ? taker_(mapping_) : note_thread();
    if (run.context.clock != "manual") no_quick_marks_ = fork_watch_;
    mark_now(run.options.first_step, scope_code(ScopeKind::reader));
    page_->layout.store(PageLayout::this_layout, std::memory_order_release);
  }

  /// `ns` is the meter's last stamp.
  STEPMETER_HOT void mark(std::int64_t ns, std::int64_t step, std::uint32_t scope) noexcept {
    if (STEPMETER_RARELY(no_quick_marks_.forked())) return mark_now(step, scope);
    store_mark(ns, step, scope);
  }

  STEPMETER_RARE void mark_now(std::int64_t step, std::uint32_t scope) noexcept {
    if (is_open()) store_mark(steady_ns(), step, scope);
  }

  /// Returns its place for `scope_code`; 0 if there is no room.
  STEPMETER_RARE std::uint32_t add_name(std::string_view name) noexcept {
    constexpr std::size_t longest = 200;
    name = name.substr(0, longest);
    if (!is_open() || names_end_ + name.size() >= page_->names.size()) return 0;
    const std::size_t place = std::exchange(names_end_, names_end_ + name.size() + 1);
    name.copy(&page_->names[place], name.size());
    return static_cast<std::uint32_t>(place);
  }

  /// Of a step or a part of one. A watcher allows for a silence of several times the longest.
  void note_length(std::int64_t ns, bool is_warm) noexcept {
    if (!is_open()) return;
    show_if_longer(page_->longest_ns, longest_ns_, ns);
    if (is_warm)
      show_if_longer(page_->longest_step_ns, longest_step_ns_, (std::max)(ns, std::int64_t{1}));
  }

  void note_completed(std::int64_t batch_ns, bool is_warm) noexcept {
    note_length(batch_ns, is_warm);
    if (!is_open()) return;
    page_->completed.store(1, std::memory_order_release);
    note_thread();
  }

  /// `name` is its place, and `longest_ns` is of all pauses of that name.
  STEPMETER_RARE void note_pause(std::uint32_t name, std::int64_t longest_ns) noexcept {
    note_length(longest_ns, false);
    for (std::size_t at = 0; at < pause_names_.size() && name != 0 && is_open(); ++at) {
      if (pause_names_[at] != 0 && pause_names_[at] != name) continue;
      page_->longest_pauses[at].ns.store(longest_ns, std::memory_order_relaxed);
      page_->longest_pauses[at].name.store(pause_names_[at] = name, std::memory_order_release);
      return;
    }
  }

  void show(const Interval& interval) noexcept {
    if (!is_open()) return;
    note_thread();
    progress_.add(interval);
    page_->progress_version.exchange(++progress_version_);  // No later store can pass it.
    page_->progress = progress_.progress();
    PageMemory& memory = page_->memory = {interval.memory_bytes.value_or(0), 0, 0, {}};
    if (const auto& growth = interval.memory_growth) {
      memory.bytes_per_step = growth->bytes_per_step;
      memory.limit_step = growth->limit_step.value_or(0);
      if (growth->limit) growth->limit->copy(memory.limit.data(), memory.limit.size() - 1);
    }
    page_->progress_version.store(++progress_version_, std::memory_order_release);
  }

  /// A watcher that has found the page sees it for as long as this is kept.
  [[nodiscard]] const std::shared_ptr<PageLayout>& mapping() const noexcept { return mapping_; }

  STEPMETER_COLD void close(Status status, bool status_given) noexcept {
    if (!is_open()) return;
    page_->status_given.store(status_given ? 1 : 0, std::memory_order_relaxed);
    page_->ending.store(static_cast<std::uint32_t>(status) + 1, std::memory_order_release);
    page_ = nullptr;
    no_quick_marks_ = ForkWatch::of_a_fork();
    memory_.close();
    mapping_.reset();
  }

 private:
  static void show_if_longer(std::atomic<std::int64_t>& shown, std::int64_t& longest_ns,
                             std::int64_t ns) noexcept {
    if (ns > longest_ns) shown.store(longest_ns = ns, std::memory_order_relaxed);
  }

  /// A meter may be opened in one thread, and handed to another.
  void note_thread() noexcept {
#ifdef __linux__
    if (const pthread_t self = ::pthread_self();
        taker_ == nullptr && std::exchange(thread_, self) != self)
      page_->thread.store(::syscall(SYS_gettid), std::memory_order_relaxed);
#endif
  }

  STEPMETER_HOT void store_mark(std::int64_t ns, std::int64_t step, std::uint32_t scope) noexcept {
    PageLayout& page = *page_;
    const std::uint64_t count = mark_count_++;
    page.marks[count % page.marks.size()] = {
        ns, static_cast<std::uint64_t>(step) << ScopeMark::step_shift | scope};
    page.mark_count.store(count + 1, std::memory_order_release);
  }

  [[nodiscard]] STEPMETER_HOT bool is_open() const noexcept {
    return page_ != nullptr && !fork_watch_.forked();
  }

  /// Without the parts that can be long, if they do not fit.
  STEPMETER_COLD static std::string record_of(Run run) {
    constexpr std::size_t longest_text = 200;
    std::string record;
    for (int attempt = 0;
         attempt < 2 && (record.empty() || record.size() >= sizeof PageLayout::run); ++attempt) {
      record = "{";
      JsonWriter writer(record);
      writer.fields(Envelope{std::string(run_type), run.run, run.rank});
      writer.fields(run);
      writer.close('}');
      run.tags.clear();
      run.context.environment.clear();
      run.options.profile.reset();
      run.name = run.name.substr(0, longest_text);
    }
    return record;
  }

  PageLayout* page_ = nullptr;
  std::uint64_t mark_count_ = 0;
  /// One test for all that is unusual: no page, a fork, or stamps of a manual clock.
  ForkWatch no_quick_marks_ = ForkWatch::of_a_fork();
  bool wanted_ = false;
  ForkWatch fork_watch_;
  std::int64_t longest_ns_ = 0;
  std::int64_t longest_step_ns_ = 0;
  std::array<std::uint32_t, std::tuple_size_v<decltype(PageLayout::longest_pauses)>> pause_names_{};
  std::size_t names_end_ = 1;
  std::uint64_t progress_version_ = 0;
  std::string log_path_;
  SealedMemory memory_;
  std::shared_ptr<PageLayout> mapping_;
  ProgressKeeper progress_;
  PageTaker taker_ = nullptr;
#ifdef __linux__
  pthread_t thread_{};
#endif
};

}  // namespace detail
STEPMETER_NAMESPACE_END
