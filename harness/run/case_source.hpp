#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "judge/prepared_case.hpp"
#include "plan/case_stream.hpp"

namespace bagcheck {

enum class Origin {
  Listed,
  Generated,
  Baseline  ///< Generated for the baseline, and not for this run's own selection.
};

struct Batch {
  std::vector<PreparedCase> cases;
  /// Of each case.
  std::vector<Origin> origins;
  /// Of each case among those that were generated, counted from 1. It is 0 for a listed one.
  std::vector<std::int64_t> numbers;
  /// Where each group ends.
  std::vector<std::size_t> group_ends;
  /// How many cases have been generated up to here, and what they cover.
  std::int64_t generated = 0;
  std::optional<Coverage> coverage;
  /// How much of the source is behind it, from 0 to 1; null if only time limits it.
  std::optional<double> progress;
};

/// A run's cases beside those that it generates, in the order in which they come.
struct OtherCases {
  std::vector<Case> first{};
  /// Among the first generated ones, so that a short run has both kinds.
  std::vector<Case> mixed_in{};
  /// A baseline's, which must have a number of cases.
  std::optional<Selection> baseline{};
  std::vector<Case> last{};
};

/// The cases of a run, in order.
class CaseSource {
 public:
  /// Of the other cases, too, only those in the selection's filter and shard are taken.
  CaseSource(const Selection& selection, OtherCases others);
  /// These cases and no others.
  explicit CaseSource(std::vector<Case> cases);

  /// Whole groups with about this many cases; empty at the end.
  Batch next_batch(std::size_t size);

  /// How many listed cases it has in all.
  std::int64_t listed() const { return listed_; }
  /// It ran out of cases that the selection allows before it had generated enough.
  bool ran_dry() const { return ran_dry_; }

 private:
  bool selects(const Case& test_case) const;
  /// Takes the next lot, and says whether that falls to this shard.
  bool draws_own_shard();
  std::deque<Case> selected(std::vector<Case> cases);
  Group next_generated();
  Group next_of_baseline();
  /// Null at the end. The group may be empty.
  std::optional<std::pair<Group, Origin>> next_group();

  Selection selection_;
  std::uint64_t lots_ = 0;
  std::deque<Case> first_;
  std::deque<Case> mixed_in_;
  std::deque<Case> last_;
  std::int64_t listed_;
  std::optional<CaseStream> stream_;
  std::optional<Coverage> coverage_;
  std::int64_t generated_ = 0;
  std::int64_t turn_ = 0;
  bool ran_dry_ = false;

  std::optional<CaseStream> baseline_stream_;
  std::int64_t baseline_cases_ = 0;
  std::int64_t baseline_done_ = 0;
  /// Kept only where there is a baseline's stream.
  CaseKeys generated_keys_;
};

}  // namespace bagcheck
