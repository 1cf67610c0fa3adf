#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "judge/prepared_case.hpp"
#include "plan/case_stream.hpp"
#include "results/report.hpp"

namespace bagcheck {

struct Batch {
  std::vector<PreparedCase> cases;
  /// A batch holds generated or listed cases, never both.
  bool generated = false;
  /// Where each group ends.
  std::vector<std::size_t> group_ends;
  /// Of the generated cases up to here.
  std::optional<Coverage> coverage;
  /// How much of the source is behind it, from 0 to 1; null if only time limits it.
  std::optional<double> progress;
};

/// The cases of a run, in order: those given `first`, the generated ones, those given `last`.
class CaseSource {
 public:
  /// Of `first` and `last`, too, only those in the selection's filter and shard are taken.
  CaseSource(const Selection& selection, std::vector<Case> first, std::vector<Case> last = {});
  /// These cases and no others.
  explicit CaseSource(std::vector<Case> cases);

  /// Whole groups with about this many cases; empty at the end.
  Batch next_batch(std::size_t size);
  void stop_generating() { stream_.reset(); }

 private:
  bool generates_next() const { return first_.empty() && stream_.has_value(); }
  std::optional<Group> next_group();
  bool selects(const Case& test_case) const;

  Selection selection_;
  std::deque<Case> first_;
  std::deque<Case> last_;
  std::optional<CaseStream> stream_;
  std::optional<Coverage> coverage_;
  std::int64_t listed_;
  std::int64_t generated_ = 0;
  std::int64_t groups_ = 0;
};

}  // namespace bagcheck
