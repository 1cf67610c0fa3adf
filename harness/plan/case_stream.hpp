#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "generate/coverage.hpp"
#include "ops/registry.hpp"
#include "query/condition.hpp"

namespace bagcheck {

/// The endless sequence of generated groups of one seed.
///
/// Each operator mixes three sources until the first two run dry: cases aimed at combinations of
/// choices that are still uncovered, its sweep of fixed targets, and random cases.
/// Both leave their costly cases for last, so that most faults show at once and in a small case.
class CaseStream {
 public:
  /// `only` is the filter of the run, which decides what counts as covered.
  CaseStream(std::span<const OperatorSpec* const> operators, std::uint64_t seed, Size size,
             const Condition& only = {});
  ~CaseStream();

  Group next();
  /// Of the groups so far.
  Coverage coverage() const;

 private:
  class OperatorStream;
  std::vector<std::unique_ptr<OperatorStream>> streams_;
  /// Each stream as often as its operator's share.
  std::vector<OperatorStream*> turns_;
  std::size_t turn_ = 0;
  std::unique_ptr<Draw> draw_threads_;
};

}  // namespace bagcheck
