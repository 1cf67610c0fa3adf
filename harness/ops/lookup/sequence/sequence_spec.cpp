#include <rapidcheck.h>

#include <algorithm>

#include "ops/lookup/sequence/sequence.hpp"

namespace bagcheck::lookup {
namespace {

/// Makes the function hand a case with steps to `of_sequence`.
template <typename Result, typename... Rest, typename OfSequence>
void extend(std::function<Result(const Case&, Rest...)>& function, const OfSequence& of_sequence) {
  function = [of_call = std::move(function), of_sequence](const Case& each,
                                                          Rest... rest) -> Result {
    return each.steps.empty() ? of_call(each, rest...) : of_sequence(Sequence(each), rest...);
  };
}

}  // namespace

OperatorSpec with_sequences(OperatorSpec single, ValidityOf validity_of) {
  OperatorSpec op = std::move(single);
  op.signature.takes_steps = true;
  std::ranges::copy(sequence_features(), std::back_inserter(op.features));
  op.check = [of_call = op.check, validity_of](const Case& each) {
    if (each.steps.empty()) return of_call(each);
    if (const std::string misfit = sequence_misfit(each, validity_of); !misfit.empty())
      throw Misfit(misfit);
  };
  extend(op.describe, describe_sequence);
  extend(op.validity, [=](const Sequence& each) { return sequence_validity(each, validity_of); });
  extend(op.oracle, sequence_results);
  // Sparse gradients keep the entries of all calls.
  extend(op.largest_result, [of_call = op.largest_result](const Sequence& each) {
    std::int64_t total = 0;
    for (const std::size_t call : each.steps_that(Action::Call)) total += of_call(each.state(call));
    return total;
  });
  extend(op.own_edits, sequence_edits);
  extend(op.lookalikes,
         [](const Sequence& /*each*/) { return std::vector<std::optional<Case>>(); });
  return op;
}

}  // namespace bagcheck::lookup
