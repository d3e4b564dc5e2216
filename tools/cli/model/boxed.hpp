// An optional value that takes almost no room while it is absent.
#pragma once

#include <optional>
#include <utility>
#include <vector>

namespace stepmeter::cli {

/// Is used as `std::optional` is, but keeps its value on the heap.
template <class Value>
class Boxed {
 public:
  Boxed(std::nullopt_t /*none*/ = std::nullopt) {}
  Boxed(Value value) { values_.push_back(std::move(value)); }

  explicit operator bool() const { return !values_.empty(); }
  Value& operator*() { return values_.at(0); }
  const Value& operator*() const { return values_.at(0); }
  Value* operator->() { return &**this; }
  const Value* operator->() const { return &**this; }

 private:
  std::vector<Value> values_;  ///< None or one.
};

}  // namespace stepmeter::cli
