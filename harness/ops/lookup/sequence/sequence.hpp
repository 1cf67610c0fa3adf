#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/lookup/calls/calls.hpp"

// The rules, features, oracle and shrinker of single lookups, carried over to a case with steps.
namespace bagcheck::lookup {

/// A case with steps, and the arguments as each step has them.
class Sequence {
 public:
  /// The tensors of its steps must fit the case's own, as `sequence_misfit` checks first.
  explicit Sequence(Case whole);

  const Case& whole() const { return whole_; }
  std::size_t size() const { return whole_.steps.size(); }
  const SequenceStep& step(std::size_t index) const { return whole_.steps[index]; }
  /// The case without its steps.
  const Case& start() const { return start_; }
  /// A single call of the arguments at this step, with the step's own in their place.
  const Case& state(std::size_t index) const { return states_[index]; }
  /// The positions of the steps that do this.
  std::vector<std::size_t> steps_that(Action action) const;

  /// Whether the step is a call that reads the case's own tensor, or a tie of it.
  bool uses(std::size_t index, std::size_t slot) const;
  /// The backward that goes through this step, if any.
  std::optional<std::size_t> backward_of(std::size_t index) const;
  /// The calls and ties whose gradients the case's tensor holds before the step `end`.
  std::vector<std::size_t> sources_of_gradient(std::size_t slot, std::size_t end) const;
  /// Whether the step changes a tensor that a call has read, and that call's backward is to come.
  bool precedes_backward(std::size_t index) const;
  /// The call whose max_norm is the last to write to the case's table before the step `end`.
  std::optional<std::size_t> rescaling_before(std::size_t end) const;

 private:
  Case whole_;
  Case start_;
  std::vector<Case> states_;
};

inline constexpr std::size_t kTableSlot = 1;

/// Why the steps do not fit the case or each other, or are not modelled; "" if they fit. The
/// functions below take only sequences that fit.
std::string sequence_misfit(const Case& test_case, ValidityOf validity_of);
Validity sequence_validity(const Sequence& sequence, ValidityOf validity_of);

std::vector<Feature> sequence_features();
void describe_sequence(const Sequence& sequence, Features& features);

/// The output of each call, and the gradients as the last step leaves them.
std::vector<OracleTensor> sequence_results(const Sequence& sequence, Accumulator accumulator);

Edits sequence_edits(const Sequence& sequence);

/// The same operator, whose cases may have steps.
OperatorSpec with_sequences(OperatorSpec single, ValidityOf validity_of);

}  // namespace bagcheck::lookup
