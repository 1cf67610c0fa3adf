#include "report/program/script.hpp"

#include <algorithm>

#include "judge/compare.hpp"
#include "judge/trial.hpp"
#include "model/text.hpp"
#include "report/program/literals.hpp"

namespace bagcheck::program {
namespace {

Step step_of(const Trial& trial) {
  const Case& given = trial.test_case();
  Step step{
      given.skipped_rows > 0 ? protocol::with_shifted_indices(given) : given, trial.standing(), {}};
  if (runs_backward(given) && step.standing.duty != Duty::Refuse) {
    step.backward_passes = given.autograd == Autograd::Twice ? 2 : 1;
  }
  for (std::size_t slot = 0; slot < given.arguments.size(); ++slot) {
    const Parameter& parameter = given.parameter(slot);
    if (const Tensor* tensor = step.call.tensor(slot)) {
      step.variables.push_back({std::string(parameter.name), *tensor,
                                parameter.type == ParameterType::Table ? given.skipped_rows : 0});
    }
  }
  return step;
}

void add_check(Script& script, Expected expected) {
  const std::vector<Variable>& variables = script.step.variables;
  const auto variable = std::ranges::find(variables, expected.name.tensor, &Variable::name);
  const bool all_zero = std::ranges::count(expected.values, 0) == std::ssize(expected.values);
  if (expected.name.role == Role::Gradient && all_zero) script.needed.insert(Need::MissingGradient);
  if (expected.sparse) script.needed.insert(Need::Sparse);
  if (!expected.pools.empty()) script.needed.insert(Need::Pools);
  script.checks.push_back(
      {std::move(expected), variable == variables.end() ? 0 : variable->skipped_rows});
  if (script.checks.back().signed_zeros()) script.needed.insert(Need::SignedZeros);
}

void add_input_checks(Script& script, const Trial& trial, const Truth& truth,
                      const Variable& variable) {
  // A ResultName only points to its text, and the signature's outlives the script.
  const std::string_view name =
      std::ranges::find(trial.test_case().signature->parameters, variable.name, &Parameter::name)
          ->name;
  const Tensor& tensor = variable.tensor;
  if (truth.find({Role::InputAfter, name}) != nullptr) {
    if (variable.is_view()) {
      add_check(script, *expectation_for(trial, truth, {Role::StorageAfter, name}));
    }
  } else if (variable.skipped_rows > 0) {
    add_check(script, *expectation_for(trial, truth, {Role::InputAfter, name}));
  } else if (!script.needs(Need::NoValues)) {
    script.untouched.push_back(variable.name);
    if (variable.is_view()) script.untouched.push_back(storage_name(name));
    if (is_floating(tensor.dtype()) && std::ranges::count(tensor.values(), 0) > 0) {
      script.needed.insert(Need::SignedZeros);
    }
  }
}

}  // namespace

Shape Variable::full_shape() const {
  Shape shape = tensor.shape();
  if (skipped_rows > 0) shape[0] += skipped_rows;
  return shape;
}

bool Check::signed_zeros() const {
  return expected.copied && expected.slack.empty() && std::ranges::count(expected.values, 0) > 0;
}

DType Check::literal_dtype() const {
  const auto fits = [&](double value) { return identical(rounded(value, expected.dtype), value); };
  return std::ranges::all_of(expected.values, fits) ? expected.dtype : DType::Float64;
}

std::string Check::slack_literal(Language language) const {
  const std::vector<double>& slack = expected.slack;
  if (std::ranges::count(slack, 0) == std::ssize(slack)) return "";
  const bool uniform = std::ranges::count(slack, slack.front()) == std::ssize(slack);
  if (uniform && language == Language::Python) {
    return number_literal(language, slack.front(), DType::Float64);
  }
  return uniform ? tensor_literal(language, {slack.data(), 1}, {}, DType::Float64)
                 : tensor_literal(language, slack, expected.shape, DType::Float64);
}

Script::Script(const Case& test_case, const Launch& launch, const Capabilities& capabilities)
    : launch(launch) {
  for (const Case& before : test_case.after) earlier.push_back(step_of(Trial(before)));
  const Trial trial(test_case);
  step = step_of(trial);
  if (device_type(launch) == "meta") {
    needed.insert(Need::NoValues);
    if (step.standing.by_values) step.standing.duty = Duty::Open;
  }
  if (!step.standing.has_results()) return;
  const Truth& truth = trial.truth(capabilities.accumulator);
  for (const Expected& expected : truth.results) add_check(*this, expected);
  for (const Variable& variable : step.variables) add_input_checks(*this, trial, truth, variable);
  if (test_case.skipped_rows > 0) needed.insert(Need::SkippedRows);
  if (needs(Need::SkippedRows) && needs(Need::Sparse)) needed.insert(Need::SkippedSparseRows);
  if (needs(Need::Sparse) && capabilities.sparse_gradient == SparseGradient::Sparse) {
    needed.insert(Need::StrictlySparse);
  }
}

std::string Script::assemble(std::span<const Piece> pieces) const {
  std::string text;
  for (const Piece& piece : pieces) {
    if (needs(piece.need)) text += piece.text;
  }
  return text;
}

std::string start_command(const Launch& launch, std::string_view program) {
  std::string command;
  for (const auto& [name, value] : launch.env) {
    // The loader reads these before the program's first line.
    if (name.starts_with("LD_")) command += shell_word(name + "=" + value) + " ";
  }
  if (!command.empty()) command = "env " + command;
  for (const std::string& word : launch.command) command += shell_word(word) + " ";
  return command.append(program);
}

}  // namespace bagcheck::program
