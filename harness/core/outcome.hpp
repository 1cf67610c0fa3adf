#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"

// The runners have the same numbers for these enumerators.
namespace bagcheck {

BOOST_DEFINE_ENUM_CLASS(Status, Completed, Raised, Crashed, Hung)
BOOST_DEFINE_ENUM_CLASS(Phase, Setup, Forward, Backward)
/// Finer than a phase: the results of each pass are fetched within its phase.
BOOST_DEFINE_ENUM_CLASS(Step, CopyToDevice, Forward, Backward, Fetch, Prepare)
constexpr char word_separator(Step) { return '-'; }
BOOST_DEFINE_ENUM_CLASS(Execution, Unknown, Native, Fallback)
/// What a runner was doing within a phase.
enum class Stage { Pass, Fetch, Prepare };
enum class Role { Output, Gradient, InputAfter, StorageAfter, Tangent };
BOOST_DEFINE_ENUM_CLASS(Form, Dense, Coo, Subclass)

/// Which of a call's results is meant.
struct ResultName {
  Role role = Role::Output;
  /// The name of an output or of a parameter, which lives as long as its signature.
  std::string_view tensor = "output";
  /// In a sequence: the position of the call that has this output, or this argument of its own.
  std::optional<std::size_t> step{};

  /// Whether it is an argument, or its storage, after the call.
  bool is_input() const { return role == Role::InputAfter || role == Role::StorageAfter; }
  bool operator==(const ResultName&) const = default;
};

/// "output", "weight.grad", "weight afterwards", "steps[1].output".
inline std::string label_of(const ResultName& name) {
  constexpr std::array<std::string_view, 5> kSuffixes = {"", ".grad", " afterwards",
                                                         "'s storage afterwards", "'s tangent"};
  std::string label = name.step ? "steps[" + std::to_string(*name.step) + "]." : "";
  return label.append(name.tensor).append(kSuffixes[static_cast<std::size_t>(name.role)]);
}

/// A tensor that a runner sent back. Sparse ones have been added up in float64. Complex ones have a
/// last dimension of 2, as torch.view_as_real gives them.
struct Result {
  ResultName name;
  DType dtype = DType::Float32;
  Shape shape;
  Form form = Form::Dense;
  /// Absent on the meta device, and where the tensor is far larger than it should be.
  std::optional<std::vector<double>> values;
  /// What makes it unusable, such as a wrong device or sparse indices outside the shape.
  std::string defect;
  /// The defect is a value in a skipped row, which is a wrong value like any other.
  bool fills_skipped_row = false;
  /// The defect is the error of this one call of a prepared lookup. The others went on.
  bool raised = false;
};

/// The dtype and shape of an auxiliary output, such as "int64 [2, 3]".
struct AuxiliaryOutput {
  std::string_view name;
  std::string real;
  /// Under FakeTensorMode, which is what torch.compile plans with.
  std::string fake;
};

enum class BreachKind {
  StrayAccess,
  WriteToInput,
  Alias,
  UnchangedVersion,
  Registration,
  FrozenView,
  Wait
};

/// Something that a runner saw a call do, and that its results do not show.
struct Breach {
  BreachKind kind;
  /// The argument or the output that it concerns, or "". For a wait, the phase.
  std::string tensor;
  std::string text;
};

/// What came of running one case.
struct Outcome {
  Status status = Status::Completed;
  /// Where it raised.
  Phase phase = Phase::Setup;
  /// The error's text, or how the process ended.
  std::string message;
  /// The tail of what a crashed or hung process printed.
  std::string log;
  /// Inputs are listed only if they may have changed.
  std::vector<Result> results;
  Execution forward = Execution::Unknown;
  Execution backward = Execution::Unknown;
  /// Where in its phase it raised.
  Stage stage = Stage::Pass;
  /// It crashed with SIGABRT, as a failed assertion does.
  bool aborted = false;
  /// The ATen operators that ran, if the call was traced.
  std::vector<std::string> operators{};
  /// Of the first output.
  bool contiguous = true;
  std::vector<AuxiliaryOutput> auxiliary{};
  /// No runner can make this call. `message` says why.
  bool unavailable = false;
  /// Its error left the device unusable, as an assertion in a CUDA kernel does.
  bool poisoned_device = false;
  /// False if what wraps the backend's function, a module or a transform, raised before calling it.
  bool called = true;
  std::vector<Breach> breaches{};
  /// Of a deterministic case: the results of all runs after the first.
  std::vector<Result> repeated{};
  /// Of a call that was timed. 0 for a pass that it lacks.
  double forward_seconds = 0;
  double backward_seconds = 0;

  /// Where it raised.
  Step step() const {
    if (stage == Stage::Pass) return static_cast<Step>(phase);
    return stage == Stage::Fetch ? Step::Fetch : Step::Prepare;
  }

  bool died() const { return status == Status::Crashed || status == Status::Hung; }
  /// Whether the next case needs a new worker.
  bool costs_worker() const { return died() || poisoned_device; }

  const Result* find(const ResultName& name) const {
    for (const Result& result : results) {
      if (result.name == name) return &result;
    }
    return nullptr;
  }
};

}  // namespace bagcheck
