#include "report/program/script.hpp"

#include <algorithm>

#include "judge/compare.hpp"
#include "judge/prepared_case.hpp"
#include "report/program/literals.hpp"
#include "support/text.hpp"

namespace bagcheck::program {
namespace {

Step step_of(const PreparedCase& prepared) {
  const Case& given = prepared.test_case();
  Step step{with_shifted_indices(given), prepared.validity(), {}};
  if (runs_backward(given) && step.validity.requirement != Requirement::Refuse) {
    step.backward_passes = given.autograd == Autograd::Twice ? 2 : 1;
  }
  for (std::size_t slot = 0; slot < given.arguments.size(); ++slot) {
    const Parameter& parameter = given.parameter(slot);
    if (const Tensor* tensor = step.call.tensor(slot)) {
      step.variables.push_back({std::string(parameter.name), *tensor, tensor->skipped_rows()});
    }
  }
  return step;
}

void add_check(Script& script, OracleTensor expected) {
  const std::vector<Variable>& variables = script.step.variables;
  const auto variable = std::ranges::find(variables, expected.name.tensor, &Variable::name);
  const bool all_zero = std::ranges::count(expected.values, 0) == std::ssize(expected.values);
  if (expected.name.role == Role::Gradient && all_zero) script.needed.insert(Need::MissingGradient);
  if (expected.sparse) script.needed.insert(Need::Sparse);
  if (!expected.tie_groups.empty()) script.needed.insert(Need::Pools);
  script.checks.push_back(
      {std::move(expected), variable == variables.end() ? 0 : variable->skipped_rows});
  if (script.checks.back().signed_zeros()) script.needed.insert(Need::SignedZeros);
}

void add_input_checks(Script& script, const PreparedCase& prepared, const OracleResult& oracle,
                      const Variable& variable) {
  // A ResultName only points to its text, and the signature's outlives the script.
  const std::string_view name =
      std::ranges::find(prepared.test_case().signature->parameters, variable.name, &Parameter::name)
          ->name;
  const Tensor& tensor = variable.tensor;
  if (oracle.find({Role::InputAfter, name}) != nullptr) {
    if (variable.is_view()) {
      add_check(script, *reference_for(prepared, oracle, {Role::StorageAfter, name}));
    }
  } else if (variable.skipped_rows > 0) {
    add_check(script, *reference_for(prepared, oracle, {Role::InputAfter, name}));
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
  return expected.copied && expected.tolerance.empty() &&
         std::ranges::count(expected.values, 0) > 0;
}

DType Check::literal_dtype() const {
  const auto fits = [&](double value) { return identical(rounded(value, expected.dtype), value); };
  return std::ranges::all_of(expected.values, fits) ? expected.dtype : DType::Float64;
}

std::string Check::slack_literal(Language language) const {
  const std::vector<double>& tolerance = expected.tolerance;
  if (std::ranges::count(tolerance, 0) == std::ssize(tolerance)) return "";
  const bool uniform = std::ranges::count(tolerance, tolerance.front()) == std::ssize(tolerance);
  if (uniform && language == Language::Python) {
    return number_literal(language, tolerance.front(), DType::Float64);
  }
  return uniform ? tensor_literal(language, {tolerance.data(), 1}, {}, DType::Float64)
                 : tensor_literal(language, tolerance, expected.shape, DType::Float64);
}

Script::Script(const Case& test_case, const Launch& launch, const Capabilities& capabilities)
    : launch(launch) {
  for (const Case& before : test_case.after) earlier.push_back(step_of(PreparedCase(before)));
  const PreparedCase prepared(test_case);
  step = step_of(prepared);
  if (device_type(launch) == "meta") {
    needed.insert(Need::NoValues);
    if (step.validity.by_values) step.validity.requirement = Requirement::Open;
  }
  if (!step.validity.has_results()) return;
  const OracleResult& oracle = prepared.oracle(capabilities.accumulator);
  for (const OracleTensor& expected : oracle.results) add_check(*this, expected);
  for (const Variable& variable : step.variables)
    add_input_checks(*this, prepared, oracle, variable);
  if (prepared.is_huge()) needed.insert(Need::SkippedRows);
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
