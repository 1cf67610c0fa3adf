#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/outcome.hpp"
#include "core/signature.hpp"

namespace bagcheck {

/// How autograd is driven around the call.
BOOST_DEFINE_ENUM_CLASS(Autograd,
                        Once,   ///< One backward, if anything requires grad.
                        Twice,  ///< Two through the same graph, so that gradients accumulate.
                        Off     ///< Forward under no_grad.
)

/// The end of each buffer that lies against a guard page. The runners have the same numbers.
BOOST_DEFINE_ENUM_CLASS(GuardSide, After, Before)

/// Under which mode a step's call runs. The Python runner has the same numbers.
BOOST_DEFINE_ENUM_CLASS(GradMode, Usual, NoGrad, InferenceMode)

/// What a step of a sequence does. The Python runner has the same numbers.
BOOST_DEFINE_ENUM_CLASS(Action,
                        Call,      ///< The step's arguments stand in for the case's, this once.
                        Backward,  ///< Through all calls and ties since the last backward.
                        Tie,       ///< Another operator sends these gradients to the arguments.
                        ZeroGrad,
                        Write,        ///< In place under no_grad, as an optimizer does.
                        WriteData,    ///< In place through `.data`, which autograd does not see.
                        ReplaceData,  ///< Assigns to `.data`.
                        Produce       ///< A device operation makes a new tensor for the argument.
)

struct SequenceStep {
  Action action = Action::Call;
  /// One for each parameter of the case's signature.
  std::vector<Argument> arguments;
  GradMode under = GradMode::Usual;

  const Tensor* tensor(std::size_t slot) const { return std::get_if<Tensor>(&arguments[slot]); }
  bool gives(std::size_t slot) const {
    return !std::holds_alternative<std::monostate>(arguments[slot]);
  }
  /// Whether later steps find its tensors' values in the case's arguments.
  bool changes_arguments() const { return action >= Action::Write; }
  bool operator==(const SequenceStep&) const = default;
};

/// One call of an operator. It holds no expected result: the oracle gives that.
struct Case {
  const Signature* signature = nullptr;
  /// One for each parameter of the signature.
  std::vector<Argument> arguments;
  Autograd autograd = Autograd::Once;
  /// For torch.set_num_threads. Kernels split their work, and so change path, from 2 on.
  std::int64_t threads = 1;
  GuardSide guard = GuardSide::After;
  /// The name of the signature's own call, or of one of its other calls.
  std::string_view call = kFunctionCall;
  Transform transform = Transform::None;
  /// It runs several times with deterministic algorithms on, and must give the same bits.
  bool deterministic = false;
  /// If there are any, they take the place of the one call and its backward.
  std::vector<SequenceStep> steps;
  /// Cases that run first in the same process, for faults that need state.
  std::vector<Case> after;

  std::string name;
  std::string source;
  std::string note;

  const Tensor* tensor(std::size_t slot) const { return std::get_if<Tensor>(&arguments[slot]); }
  /// Null if it is not given.
  const Tensor* tensor(std::string_view parameter) const;
  bool gives(std::string_view parameter) const;
  /// The argument, or else the parameter's default.
  const Argument& value_of(std::size_t slot) const;
  const Parameter& parameter(std::size_t slot) const { return signature->parameters[slot]; }
  /// What the runner calls.
  const Signature& called() const { return signature->called_as(call); }
  bool operator==(const Case&) const = default;
};

/// Of all its tensors.
std::int64_t element_count(const Case& test_case);

/// Calls `visit(tensor, slot)` for each tensor among its arguments and those of its steps.
template <typename AnyCase, typename Visit>
void for_each_tensor(AnyCase& test_case, Visit visit) {
  const auto visit_all = [&](auto& arguments) {
    for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
      if (auto* tensor = std::get_if<Tensor>(&arguments[slot])) visit(*tensor, slot);
    }
  };
  visit_all(test_case.arguments);
  for (auto& step : test_case.steps) visit_all(step.arguments);
}

/// The files that hold tensors of it, and of the cases before it.
std::vector<const TensorFile*> tensor_files(const Case& test_case);

/// The values of such a case are the user's own, and go into no output.
inline bool has_tensor_files(const Case& test_case) { return !tensor_files(test_case).empty(); }

/// Why one of its files cannot be read, or "".
std::string tensor_file_error(const Case& test_case);

/// With each tensor as `Tensor::unread` gives it.
Case with_unread_files(Case test_case);

/// The call of this step alone, in a case whose steps are all calls.
Case call_at(const Case& test_case, std::size_t step);

/// Of a case under vmap.
VmapOver vmap_over_of(const Case& test_case);

bool runs_backward(const Case& test_case);

/// The argument with the values that the steps leave in it. Null if it is not given.
const Tensor* tensor_after_steps(const Case& test_case, std::string_view parameter);

/// False if a required tensor is empty.
bool has_work(const Case& test_case);

/// Whether the call writes to one of its arguments, as a lookup with max_norm does.
bool writes_in_place(const Case& test_case);

/// Whether the call or a step may change the tensors of this parameter.
bool may_be_written(const Case& test_case, std::size_t slot);

/// Whether only Python can make the call, or run its transform or steps.
bool needs_python(const Case& test_case);

/// Such as the name of a mode that does not exist.
bool has_python_only_argument(const Case& test_case);

/// The argument that has skipped rows, or null. There is at most one.
const Tensor* table_with_skipped_rows(const Case& test_case);

/// The case as the backend sees it: with its row numbers moved past the skipped rows.
Case with_shifted_indices(const Case& test_case);

/// The case as a runner makes it: with shifted indices, and with the signature that is called.
Case as_called(const Case& test_case);

/// Each name that a result of the case can have.
std::vector<ResultName> result_names(const Case& test_case);

}  // namespace bagcheck
