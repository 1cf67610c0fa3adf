#pragma once

#include "ops/registry.hpp"

// torch.index_select along dimension 0 of a 2-D input: the example of docs/development.md.
namespace bagcheck::index_select {

BOOST_DEFINE_ENUM_CLASS(Rule, None, IndexTooLarge, NegativeIndex)

/// A case with typed arguments.
struct Call {
  static Call from(const Case& test_case);
  Case to_case() const;

  std::int64_t rows() const { return input.size(0); }
  std::int64_t columns() const { return input.size(1); }
  Shape output_shape() const { return {index.count(), columns()}; }
  bool backward() const { return autograd != Autograd::Off && input.requires_grad(); }

  Tensor input;
  Tensor index;
  std::optional<Tensor> grad_output{};
  Autograd autograd = Autograd::Once;
  std::int64_t threads = 1;
};

Validity validity(const Case& test_case);
std::vector<OracleTensor> oracle(const Case& test_case, Accumulator accumulator);
const CaseGenerator& generator();

}  // namespace bagcheck::index_select
