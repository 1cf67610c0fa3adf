#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.hpp"

namespace bagcheck {

/// Invalid stands for any name that PyTorch does not know, and must refuse.
BOOST_DEFINE_ENUM_CLASS(Mode, Sum, Mean, Max, Invalid)

enum class ParameterType {
  Indices,   ///< A tensor, int64 by default.
  Table,     ///< A tensor, float32 by default, that requires grad.
  Weights,   ///< A tensor with the table's dtype by default, that requires grad.
  Upstream,  ///< The gradient of the output, with the table's dtype.
  Flag,
  Integer,
  Real,
  Mode
};

struct Parameter {
  std::string_view name;
  ParameterType type;
  bool required = false;
};

/// A function of torch.nn.functional. The required parameters come first and go by position.
struct Signature {
  std::string_view name;
  std::span<const Parameter> parameters;
};

/// An argument that is not given is left to PyTorch's default.
using Argument = std::variant<std::monostate, bool, std::int64_t, double, Mode, Tensor>;

/// How autograd is driven around the call.
BOOST_DEFINE_ENUM_CLASS(Autograd,
                        Once,   ///< One backward, if anything requires grad.
                        Twice,  ///< Two through the same graph, so that gradients accumulate.
                        Off     ///< Forward under no_grad.
)

/// One call of an operator. It holds no expected result: the oracle gives that.
struct Case {
  const Signature* signature = nullptr;
  /// One for each parameter of the signature.
  std::vector<Argument> arguments;
  Autograd autograd = Autograd::Once;
  /// Zero rows before the table, with all indices shifted past them: a huge table in a small case.
  std::int64_t skipped_rows = 0;
  /// For torch.set_num_threads. Kernels split their work, and so change path, from 2 on.
  std::int64_t threads = 1;
  /// Cases that run first in the same process, for faults that need state.
  std::vector<Case> after;

  std::string name;
  std::string source;
  std::string note;

  const Tensor* tensor(std::size_t slot) const { return std::get_if<Tensor>(&arguments[slot]); }
  const Parameter& parameter(std::size_t slot) const { return signature->parameters[slot]; }
  bool operator==(const Case&) const = default;
};

/// Of all its tensors.
std::int64_t element_count(const Case& test_case);

bool runs_backward(const Case& test_case);

}  // namespace bagcheck
