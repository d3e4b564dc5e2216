// The range that `Meter::steps` returns: another range's batches, each with its step.
#pragma once

#include <optional>
#include <string_view>  // Also for std::begin and std::end.
#include <utility>

#include "stepmeter/api/scopes.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {
namespace range_ends {

// They are looked up as a range-based `for` does: as members, or else beside the range's type.
using std::begin;
using std::end;

template <class Batches>
auto begin_of(Batches& batches) {
  return begin(batches);
}

template <class Batches>
auto end_of(Batches& batches) {
  return end(batches);
}

}  // namespace range_ends

/// What `auto&& [step, batch]` binds to. `Batch` is what the range's iterator gives, which may be a
/// reference. Making and freeing a batch both lie outside the step, as in a loop that calls `step`.
template <class Batch>
struct StepAndBatch {
  template <class Position>
  STEPMETER_HOT StepAndBatch(Position& position, Engine* engine) : batch(*position) {
    step = begin_step(engine, 0, false);
  }
  StepAndBatch(const StepAndBatch&) = delete;
  StepAndBatch& operator=(const StepAndBatch&) = delete;
  STEPMETER_HOT ~StepAndBatch() { step.end(); }

  Step step;
  Batch batch;
};

/// Lasts as long as a loop over a range, however that is left.
struct RangeScope : Scope<&Engine::end_range> {
  explicit RangeScope(Engine* engine) noexcept
      : Scope(engine, engine != nullptr ? engine->begin_range() : 0) {}
};

}  // namespace detail

/// For a range-based `for`. It owns the batches' range, unless `Batches` is a reference. Once the
/// last step has been taken it no longer touches that range, so no batch is read in vain.
template <class Batches>
class [[nodiscard]] Steps {
 public:
  struct End {};

  class Iterator {
   public:
    Iterator(Batches& batches, detail::Engine* engine) : engine_(engine), scope_(engine) {
      if (!is_over()) rest_.emplace(batches);
    }

    // Some iterators read their batch in a comparison, and some of those are not const.
    STEPMETER_HOT bool operator!=(End /*end*/) { return rest_ && rest_->next != rest_->end; }

    STEPMETER_HOT auto operator*() {
      return detail::StepAndBatch<decltype(*rest_->next)>(rest_->next, engine_);
    }

    STEPMETER_HOT void operator++() {
      if (is_over()) return rest_.reset();
      ++rest_->next;
    }

   private:
    struct Rest {
      explicit Rest(Batches& batches)
          : next(detail::range_ends::begin_of(batches)), end(detail::range_ends::end_of(batches)) {}

      decltype(detail::range_ends::begin_of(std::declval<Batches&>())) next;
      decltype(detail::range_ends::end_of(std::declval<Batches&>())) end;
    };

    /// A loop in a pause, or on a finished meter, takes no step and so runs to its own end.
    [[nodiscard]] STEPMETER_HOT bool is_over() const noexcept {
      return engine_ != nullptr && STEPMETER_RARELY(engine_->done()) && engine_->takes_steps();
    }

    detail::Engine* engine_;
    detail::RangeScope scope_;
    std::optional<Rest> rest_;
  };

  Iterator begin() { return Iterator(batches_, engine_.get()); }
  [[nodiscard]] End end() const noexcept { return {}; }

 private:
  friend class Meter;
  Steps(Batches&& batches, detail::Engine* engine)
      : batches_(std::forward<Batches>(batches)), engine_(engine) {}

  Batches batches_;
  detail::SharedEnginePtr engine_;
};

STEPMETER_NAMESPACE_END
