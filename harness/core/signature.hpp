#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.hpp"

namespace bagcheck {

/// One value of an argument that Python takes as a string, such as a mode.
struct EnumValue {
  std::string_view name;
  /// Empty for a name that PyTorch must refuse, which C++ cannot express.
  std::string_view cpp{};

  bool operator==(const EnumValue&) const = default;
};

/// An argument that is not given is left to PyTorch's default.
using Argument = std::variant<std::monostate, bool, std::int64_t, double, EnumValue, Tensor>;

enum class ParameterType {
  Indices,   ///< A tensor, int64 by default.
  Values,    ///< A tensor, by default of the dtype of the first such parameter, or else float32.
  Upstream,  ///< The gradient of an output. It goes to backward, not to the call.
  Flag,
  Integer,
  Real,
  Choice
};

struct Parameter {
  std::string_view name;
  ParameterType type;
  /// Required parameters come first and go by position.
  bool required = false;
  /// What PyTorch takes if it is not given. Empty for None.
  Argument default_value{};
  /// It may require grad, and does so unless a case says otherwise.
  bool differentiable = false;
  /// The call writes to it in place if the parameter of this name is given.
  std::string_view written_when{};
  /// It holds row numbers of the parameter of this name.
  std::string_view rows_of{};
  std::vector<EnumValue> choices{};

  bool is_tensor() const { return type <= ParameterType::Upstream; }
};

struct Output {
  std::string_view name;
  /// The Upstream parameter that holds its gradient. Empty if it is not differentiable.
  std::string_view upstream{};
};

/// How the runners and the reproducers reach an operator.
struct CallSpelling {
  /// It has a function of the operator's name.
  std::string_view python_module;
  std::string_view cpp_header;
  std::string_view cpp_function;
  /// The type that holds the optional arguments in C++. Without one, all go by position.
  std::string_view cpp_options{};
  /// The native runner calls this through the dispatcher, with the parameters in their order.
  /// Empty for a function of the C++ frontend, which runners/native/frontend.cpp calls.
  std::string_view aten{};
  /// The ATen operators that a finding's trace and `bagcheck dispatch` name.
  std::vector<std::string_view> kernels;
};

/// What an operator takes and returns.
struct Signature {
  std::string_view name;
  std::vector<Parameter> parameters;
  /// With more than one, the function returns a tuple.
  std::vector<Output> outputs;
  CallSpelling call;

  /// Its position in `parameters`, or their number if there is none of that name.
  std::size_t slot_of(std::string_view parameter) const;
  bool has(std::string_view parameter) const { return slot_of(parameter) < parameters.size(); }
};

}  // namespace bagcheck
