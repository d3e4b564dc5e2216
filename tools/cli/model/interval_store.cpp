#include "model/interval_store.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "outcome.hpp"
#include "stepmeter/log/log_keys.hpp"

namespace stepmeter::cli {
namespace {

/// Appends a record's fields as this process holds them.
struct Packer {
  std::string& bytes;

  void operator()(std::string_view key, const std::string& text) {
    (*this)(key, static_cast<std::uint32_t>(text.size()));
    bytes += text;
  }
  template <class Value>
  void operator()(std::string_view key, const std::optional<Value>& value) {
    (*this)(key, value.has_value());
    if (value) (*this)(key, *value);
  }
  template <class Value>
  void operator()(std::string_view key, const ByName<Value>& items) {
    (*this)(key, static_cast<std::uint32_t>(items.size()));
    for (const auto& [name, item] : items) (*this)(key, name), (*this)(key, item);
  }
  template <class Value>
  void operator()(std::string_view key, const std::vector<Value>& items) {
    (*this)(key, static_cast<std::uint32_t>(items.size()));
    for (const Value& item : items) (*this)(key, item);
  }
  template <class Value>
  void operator()(std::string_view /*key*/, const Value& value) {
    if constexpr (std::is_class_v<Value>) {
      detail::for_each_field(value, *this);
    } else {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
};

struct Unpacker {
  const char* bytes;

  template <class Number>
  Number take() {
    Number number{};
    std::memcpy(&number, std::exchange(bytes, bytes + sizeof number), sizeof number);
    return number;
  }
  std::string take_text() {
    const auto size = take<std::uint32_t>();
    return {std::exchange(bytes, bytes + size), size};
  }
  void operator()(std::string_view /*key*/, std::string& text) { text = take_text(); }
  template <class Value>
  void operator()(std::string_view key, std::optional<Value>& value) {
    take<bool>() ? (*this)(key, value.emplace()) : value.reset();
  }
  template <class Value>
  void operator()(std::string_view key, ByName<Value>& items) {
    for (auto count = take<std::uint32_t>(); count > 0; --count)
      (*this)(key, items.try_emplace(items.end(), take_text())->second);
  }
  template <class Value>
  void operator()(std::string_view key, std::vector<Value>& items) {
    items.resize(take<std::uint32_t>());
    for (Value& item : items) (*this)(key, item);
  }
  template <class Value>
  void operator()(std::string_view /*key*/, Value& value) {
    if constexpr (std::is_class_v<Value>) {
      detail::for_each_field(value, *this);
    } else {
      value = take<Value>();
    }
  }
};

// A place is an offset and a size.
constexpr unsigned size_bits = 26;

}  // namespace

std::uint64_t IntervalStore::put(const Interval& interval) {
  constexpr std::size_t most_in_memory = 4 << 20;
  if (newest_.size() > most_in_memory) write_out();
  const std::size_t before = newest_.size();
  Packer{newest_}("", interval);
  const std::size_t size = newest_.size() - before;
  if (size >> size_bits != 0) throw BadInput("an interval has too many names to be kept");
  return (written_ + before) << size_bits | size;
}

void IntervalStore::write_out() {
  if (!file_) file_.emplace();
  if (const std::error_code error = write_at(file_->descriptor(), written_, newest_))
    throw BadInput(temporary_folder_problem(error) + ". Intervals take half of the logs' size");
  written_ += newest_.size();
  newest_.clear();
}

Interval IntervalStore::get(std::uint64_t place) const {
  const std::uint64_t offset = place >> size_bits;
  std::string bytes;
  if (offset < written_) {
    bytes.resize(place - (offset << size_bits));
    if (::pread(file_->descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
        static_cast<ssize_t>(bytes.size()))
      throw BadInput("cannot read intervals back from " + temporary_folder());
  }
  Interval interval;
  Unpacker{offset < written_ ? bytes.data() : &newest_[offset - written_]}("", interval);
  return interval;
}

void IntervalStore::clear() {
  file_.reset();
  written_ = 0;
  newest_.clear();
}

void MeterIntervals::sort() {
  std::sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
    return std::pair(left.step, left.place) < std::pair(right.step, right.place);
  });
  const auto same_step = [](const Entry& left, const Entry& right) {
    return left.step == right.step;
  };
  entries.erase(std::unique(entries.begin(), entries.end(), same_step), entries.end());
}

void MeterIntervals::note_start(const Run& run, double seconds) {
  rank = run.rank;
  start_seconds = seconds;
  log_every = run.options.log_every;
}

void MeterIntervals::note_summary(const Summary& summary) {
  status = summary.status;
  wall_ns = std::max(wall_ns, summary.wall_ns);
  aborted_steps = summary.aborted_steps;
  paused_ns = summary.time_ns.paused;
  pauses = summary.pauses;
}

}  // namespace stepmeter::cli
