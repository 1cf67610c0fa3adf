// The edits that fit every operator, as they go by what its parameters declare.
#pragma once

#include "ops/edit.hpp"
#include "support/split_mix.hpp"

namespace bagcheck {

/// Each changes one option: a flag, a dtype, a layout and so on. The operator's own are among them.
struct OptionEdits {
  /// These may make the case simpler.
  Edits plainer;
  Edits others;
};

OptionEdits option_edits(const Case& test_case);

/// Each makes tensors smaller, largest reduction first. The operator's own are among them.
Edits size_edits(const Case& test_case);

Edits value_edits(const Case& test_case);

/// Each gives the case other sizes, bags, indices or values.
Edits random_edits(const Case& test_case, SplitMix& random);

/// Each takes one size down to 1, and multiplies another by as much.
Edits size_trades(const Case& test_case);

/// Makes it more like a generated case: a little larger, with random indices and values.
void scramble(Case& test_case, SplitMix& random);

/// Doubles each size that is 1, and gives each position a row of its own.
void make_room(Case& test_case);

/// The tensor that `for_each_tensor` visits after so many others.
Tensor& tensor_at(Case& test_case, std::size_t position);

}  // namespace bagcheck
