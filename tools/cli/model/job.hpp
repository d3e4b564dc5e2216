// A job: the runs that worked together. Every command works on jobs, and each is one sample.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "model/boxed.hpp"
#include "model/run.hpp"
#include "stepmeter/log/log_keys.hpp"

namespace stepmeter::cli {

struct RankFigures {
  std::int64_t rank = 0;
  std::string host;
  Status status = Status::ok;
  std::int64_t steps = 0;
  std::optional<double> ips;
  std::optional<double> reader_cost;
  std::optional<double> batch_cost;
  std::optional<double> own_cost;  ///< batch_cost less transfers; empty if it has none.

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("rank", self.rank);
    field("host", self.host);
    field("status", self.status);
    field("steps", self.steps);
    field("ips", self.ips);
    field("reader_cost", self.reader_cost);
    field("batch_cost", self.batch_cost);
    field("own_cost", self.own_cost);
  }
};

/// The tag that holds the setting of a sweep's run.
constexpr const char* sweep_tag = "sweep";

/// What `sweep` made of one run of one setting.
struct Trial {
  std::string sweep;       ///< When the sweep began.
  std::int64_t index = 0;  ///< Of the setting, in the grid.
  std::string setting;
  std::string metric;
  std::string failure;     ///< Empty if the trial counts.
  std::int64_t round = 0;  ///< From 1. Each round runs every setting once.
  std::string command = {};

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("sweep", self.sweep);
    field("index", self.index);
    field("setting", self.setting);
    field("metric", self.metric);
    field("failure", self.failure);
    field("round", self.round);
    field("command", self.command);
  }
};

/// The tag that holds the side of a run of `ab`, and its values.
constexpr const char* pair_tag = "ab";
inline constexpr std::array side_names{"base", "new"};
inline constexpr std::array side_labels{"BASE", "NEW"};

/// A function whose time per step changed.
struct FunctionChange {
  std::string name;
  std::string phase;     ///< For one in another thread, that of the wait for it.
  std::string callee;    ///< The function under it in which the time changed, if any.
  std::string location;  ///< Its file and line, with debug information.
  bool other_thread = false;
  bool same_code = false;  ///< Its machine code is the same on both sides.
  double change_ns = 0;
  double margin_ns = 0;                ///< Half the width of the 95% range.
  std::optional<double> base_ns = {};  ///< 0.3 saved neither.
  std::optional<double> new_ns = {};

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("name", self.name);
    field("phase", self.phase);
    field("callee", self.callee);
    field("location", self.location);
    field("other_thread", self.other_thread);
    field("same_code", self.same_code);
    field("change_ns", self.change_ns);
    field("margin_ns", self.margin_ns);
    field("base_ns", self.base_ns);
    field("new_ns", self.new_ns);
  }
};

/// Whether NEW logged exactly the loss that BASE did.
struct LossMatch {
  std::optional<bool> same;  ///< Empty if the runs cannot tell.
  std::string text;
  bool is_required = false;  ///< By `--same-loss`.

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("same", self.same);
    field("text", self.text);
    field("is_required", self.is_required);
  }
};

/// What one `ab` was asked, and what it answered for one name.
struct AbResult {
  Strings commands;  ///< Of BASE and of NEW.
  std::string loss;
  std::optional<double> max_loss_rise;
  bool scaling = false;
  std::optional<double> min_efficiency;
  std::string verdict;
  Strings reasons;
  Strings notes;
  std::vector<FunctionChange> functions = {};
  std::optional<double> max_memory_rise = {};
  std::optional<LossMatch> loss_match = {};
  std::vector<double> earlier_pairs = {};  ///< The change in each whole pair before those in turns.
  std::vector<FunctionChange> faster_functions = {};

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("commands", self.commands);
    field("loss", self.loss);
    field("max_loss_rise", self.max_loss_rise);
    field("scaling", self.scaling);
    field("min_efficiency", self.min_efficiency);
    field("verdict", self.verdict);
    field("reasons", self.reasons);
    field("functions", self.functions);
    field("faster_functions", self.faster_functions);
    field("max_memory_rise", self.max_memory_rise);
    field("loss_match", self.loss_match);
    field("earlier_pairs", self.earlier_pairs);
    field("notes", self.notes);
  }
};

/// What `ab` made of one run that it judged.
struct PairMember {
  std::string ab;           ///< When that `ab` began.
  std::int64_t number = 0;  ///< Of the pair, from 1.
  std::string side;
  bool turns = false;
  bool sequential = false;  ///< Pairs were added until the verdict was settled.
  std::string metric;
  double tolerance = 0;
  std::string failure;
  std::optional<AbResult> result = {};  ///< 0.2 saved none.

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("ab", self.ab);
    field("number", self.number);
    field("side", self.side);
    field("turns", self.turns);
    field("sequential", self.sequential);
    field("metric", self.metric);
    field("tolerance", self.tolerance);
    field("failure", self.failure);
    field("result", self.result);
  }
};

/// Its figures are those of all its runs; its record, file and timeline are its lowest rank's.
/// Its keys are those of `summary --json`.
struct Job : Measurement {
  std::int64_t ranks = 1;
  std::int64_t stages = 1;  ///< `ab` adds up the jobs of one name that a program ran in a row.
  std::vector<RankFigures> by_rank;         ///< Empty for a world size of 1.
  std::optional<std::int64_t> memory_rank;  ///< The largest, whose memory stands for the job's.
  Boxed<Trial> trial;
  Boxed<PairMember> pair;
  /// Half the width of the 95% range of the rate's logarithm, by the spread within the run.
  std::optional<double> rate_margin;
  std::optional<double> rate_margin_less_wait;  ///< The same, less the wait for a CPU.
  bool saved = false;                           ///< It comes from a saved summary.
  bool lacks_threads = false;  ///< It is one of a process's meters, which 0.1 saved apart.

  /// Why its figures cannot be relied on; empty if they can.
  [[nodiscard]] std::string flaw() const;

  /// Whether `sweep` or `ab` has saved what it made of it.
  [[nodiscard]] bool recorded() const { return trial || pair; }

  /// More than `ranks` where threads had meters of their own.
  [[nodiscard]] std::int64_t meters() const {
    return std::max(ranks,
                    static_cast<std::int64_t>(members.size()) / std::max<std::int64_t>(stages, 1));
  }

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    detail::Keys<Run>::each(self.run, field);
    field("run", self.run.run);
    field("source", self.source);
    field("ranks", self.ranks);
    field("records", self.records);
    detail::Keys<Summary>::each(self.summary, field);
    field("tail_metrics", self.tail_metrics);
    field("by_rank", self.by_rank);
    field("notes", self.notes);
    field("batch_size", self.batch_size);
    field("aborted_share", self.aborted_share);
    field("members", self.members);
    field("tail_metrics_of", self.tail_basis);

    field("cpu_ns", self.cpu_ns);
    field("trial", self.trial);
    field("pair", self.pair);
    field("exit_code", self.exit_code);
    field("rate_margin", self.rate_margin);
    field("rate_margin_less_wait", self.rate_margin_less_wait);
    field("memory_rank", self.memory_rank);
    field("stages", self.stages);
  }
};

/// A list, because jobs are large and are sorted, dropped and pointed to.
using Jobs = std::list<Job>;

/// Jobs of one name, oldest first.
using JobList = std::vector<const Job*>;

}  // namespace stepmeter::cli
