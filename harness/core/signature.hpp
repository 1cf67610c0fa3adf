#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include <optional>
#include "core/tensor.hpp"

namespace bagcheck {

struct Case;

/// What PyTorch wraps around the call. The Python runner has the same numbers.
BOOST_DEFINE_ENUM_CLASS(Transform, None,
                        DoubleBackward,  ///< The backward is differentiated in its turn.
                        Jvp,             ///< Forward mode.
                        Vmap,
                        PerSampleGrad,  ///< vmap of grad.
                        Autocast,
                        Jagged,       ///< The indices are a nested tensor.
                        Opcheck,      ///< Then the registration of each custom operator is checked.
                        Compile,      ///< With dynamic shapes.
                        GraphCapture  ///< Captured on other contents, and then replayed.
)

inline bool is_batched(Transform transform) {
  return transform == Transform::Vmap || transform == Transform::PerSampleGrad;
}

/// The arguments whose first dimension vmap maps over: those with positions, with rows, or both.
BOOST_DEFINE_ENUM_CLASS(VmapOver, Input, Weight, Both)

/// The `call` of a case that names none.
inline constexpr std::string_view kFunctionCall = "function";
/// An entry gets the table and the options once, and returns what takes the batches.
inline constexpr std::string_view kPreparedCall = "prepared";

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

/// What a dimension of a tensor counts. Shrinking cuts them in this order.
enum class Axis {
  Samples,  ///< Under vmap. No parameter declares it.
  Columns,
  Bags,
  Positions,  ///< Of the indices.
  Other,      ///< A leading dimension beyond those that the parameter declares.
  MappedRows,
  Rows,
  Groups  ///< Of columns. Their number follows from `Parameter::grouped_by`.
};

/// What a tensor's values say of each bag.
enum class BagMarks {
  None,
  Starts,
  Bounds,  ///< The starts, and a closing offset.
  Lengths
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
  /// Outermost first. A tensor of a lower rank has the last ones. Without any, it is never cut.
  std::vector<Axis> axes{};
  /// Its values are indices into the first of these axes that the case has.
  std::vector<Axis> points_into{};
  BagMarks bag_marks = BagMarks::None;
  /// The flag that adds a closing offset to its starts.
  std::string_view closed_when{};
  /// Of a number: those that shrinking moves towards, plainest first.
  std::vector<Argument> values_to_try{};
  std::vector<EnumValue> choices{};
  /// The function does not get it. It is there for a transform, or for the call's `prepared_by`.
  bool withheld = false;
  /// Of a tensor whose dtype is not the one that its type suggests.
  std::optional<DType> default_dtype{};
  /// The parameter that says how many columns each of its Groups has.
  std::string_view grouped_by{};
  /// A filter for the cases that only a function with a parameter of this name gets.
  std::string_view needed_by{};

  bool is_tensor() const { return type <= ParameterType::Upstream; }
  bool is_passed() const { return type != ParameterType::Upstream && !withheld; }
  bool has_axis(Axis axis) const;
  bool is_batched(VmapOver over) const;
  /// Whether a prepared lookup gets it anew with each call.
  bool is_of_batch() const { return has_axis(Axis::Positions) || has_axis(Axis::Bags); }
};

struct Output {
  std::string_view name;
  /// The Upstream parameter that holds its gradient. Empty if it is not differentiable.
  std::string_view upstream{};
  /// For a backward kernel: the operator's parameter whose gradient this is.
  std::string_view gradient_of{};
  /// Only the backend's own backward reads it, so its values are not judged.
  bool auxiliary = false;
};

/// How the runners and the reproducers reach an operator.
struct CallSpelling {
  /// The value of a case's `call` that selects it.
  std::string_view name = kFunctionCall;
  /// It has a function of the signature's name. Empty if only a profile's entry can have one.
  /// Reproducers copy the source of a module of bagcheck_runner.functions.
  std::string_view python_module{};
  std::string_view cpp_header{};
  /// Empty if only Python can make the call.
  std::string_view cpp_function{};
  /// The type that holds the optional arguments in C++. Without one, all go by position.
  std::string_view cpp_options{};
  /// The native runner calls this through the dispatcher, with the parameters in their order.
  /// Empty for a function of the C++ frontend, which runners/native/frontend.cpp calls.
  std::string_view aten{};
  /// The ATen operators that a finding's trace and `bagcheck dispatch` name.
  std::vector<std::string_view> kernels{};
  /// The signature, by name, whose auxiliary outputs replace the arguments of the same names, if
  /// the backend has it and they are not empty.
  std::string_view prepared_by{};
  /// For a module: the operator whose function it calls, and so the entry's if there is one.
  std::string_view wraps{};
  /// Sets the arguments of `called` that it cannot take from the case by name.
  void (*derive_arguments)(const Case& test_case, Case& called) = nullptr;
};

/// What an operator takes and returns.
struct Signature {
  std::string_view name;
  std::vector<Parameter> parameters;
  /// With more than one, the function returns a tuple.
  std::vector<Output> outputs;
  CallSpelling call;
  /// The other ways to call the operator, such as a module or one kernel. A case always has the
  /// operator's own parameters, and `as_called` turns it into a call of one of these. Their names
  /// are unique among all signatures.
  std::vector<Signature> other_calls{};
  /// Those that its function can run under.
  std::vector<Transform> transforms{};
  /// Whether a case of it may be a sequence.
  bool takes_steps = false;
  /// The table that a case's `skipped_rows` belongs to, if it may have any.
  std::string_view skips_rows_of{};

  /// Its position in `parameters`, or their number if there is none of that name.
  std::size_t slot_of(std::string_view parameter) const;
  bool has(std::string_view parameter) const { return slot_of(parameter) < parameters.size(); }
  /// Itself, or the one of `other_calls` whose call has this name.
  const Signature& called_as(std::string_view call_name) const;
  bool has_auxiliary_outputs() const;
  /// Those with positions, for VmapOver::Input, are also the ones that a jagged case nests.
  std::vector<std::string_view> batched_arguments(VmapOver over) const;
};

}  // namespace bagcheck
