#pragma once

#include <memory>
#include <optional>

#include "generate/case_generator.hpp"
#include "generate/constraints.hpp"
#include "generate/covering.hpp"
#include "generate/draw.hpp"
#include "results/report.hpp"

namespace bagcheck {

/// The groups of one generator that a selection allows.
///
/// It mixes three sources until the first two run dry: cases aimed at combinations of choices that
/// are still uncovered, the sweep of fixed targets, and random cases. It opens with the cases that
/// tell most, and leaves the other costly ones for last.
class GeneratorStream {
 public:
  /// Streams of different names get different cases.
  GeneratorStream(std::string name, const CaseGenerator& generator, const Selection& selection);

  double share() const { return generator_.share(); }
  bool opens_run() const { return generator_.opens_run(); }
  /// How many groups in a row the selection has not allowed.
  std::int64_t misses() const { return misses_; }

  /// Empty for a miss.
  Group next();
  void tally(Coverage& coverage) const { covering_.tally(name_, coverage); }

 private:
  /// Gives the cases their threads and guards, and drops those that are not allowed.
  Group admitted(Group group);
  Group next_of_any_source();
  std::optional<Group> next_covering_case(bool dense);
  Group next_sweep_group();
  void add_refills(Group& group);

  std::string name_;
  Constraints constraints_;
  Size size_;
  std::unique_ptr<CaseGenerator> aimed_;
  const CaseGenerator& generator_;
  Draw draw_;
  Covering covering_;
  /// The next one is at the back.
  std::vector<SweepTarget> targets_;
  rc::Gen<Group> random_cases_;
  /// Some of its sweep targets ask to come early.
  bool has_opening_;
  std::int64_t step_ = 0;
  std::int64_t misses_ = 0;
};

}  // namespace bagcheck
