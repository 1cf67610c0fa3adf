#include <algorithm>

#include "judge/compare.hpp"
#include "report/program/literals.hpp"
#include "report/program/sections.hpp"

namespace bagcheck::program {
namespace {

/// The variable that holds the whole storage of a view.
std::string storage_name(std::string_view name) { return std::string(name) + "_storage"; }

/// Backward kernels and some transforms return the gradients, and leave no `.grad`.
bool returns_gradients(const Case& test_case) {
  return test_case.transform == Transform::DoubleBackward ||
         test_case.transform == Transform::PerSampleGrad ||
         test_case.transform == Transform::GraphCapture ||
         !test_case.called().outputs.front().gradient_of.empty();
}

std::string variable_of(const Case& test_case, const ResultName& result) {
  std::string name =
      result.step ? step_variable(result.tensor, *result.step) : std::string(result.tensor);
  if (result.role == Role::StorageAfter) return storage_name(name);
  if (result.role == Role::Tangent) return name + "_tangent";
  return result.role == Role::Gradient && returns_gradients(test_case) ? name + "_grad" : name;
}

/// One number if all elements have the same tolerance, and empty if that is 0.
std::string tolerance_literal(const OracleTensor& reference, ValueWriter& writer) {
  const std::vector<double>& tolerance = reference.tolerance;
  if (std::ranges::count(tolerance, 0) == std::ssize(tolerance)) return "";
  const bool uniform = std::ranges::count(tolerance, tolerance.front()) == std::ssize(tolerance);
  if (!uniform) return writer.tensor(tolerance, reference.shape, DType::Float64);
  return writer.language() == Language::Python
             ? writer.number(tolerance.front())
             : writer.tensor({tolerance.data(), 1}, {}, DType::Float64);
}

/// "name=value" in Python, and a designated initializer in C++.
std::string rule(const Program& program, std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}", program.pick("", "."), name, program.pick("=", " = "), value);
}

std::string with_rules(const Program& program, const Words& rules) {
  if (rules.empty()) return "";
  return program.in_python() ? ", " + listed(rules) : ", {" + listed(rules) + "}";
}

std::string ties_literal(const OracleTensor& reference, Program& program) {
  ValueWriter& writer = program.values();
  Words ties;
  for (const TieGroup& group : reference.tie_groups) {
    const std::vector<double> positions(group.elements.begin(), group.elements.end());
    const Words tie = {writer.tensor(positions, {std::ssize(positions)}, DType::Int64),
                       writer.number(group.total), writer.number(group.tolerance)};
    ties.push_back(program.in_python() ? "(" + listed(tie) + ")" : "{" + listed(tie) + "}");
  }
  return program.in_python() ? "[" + listed(ties) + "]" : "{" + listed(ties) + "}";
}

}  // namespace

CheckWriter::CheckWriter(Program& program, const PreparedCase& prepared,
                         const Capabilities& capabilities, bool is_meta)
    : program_(program),
      case_(prepared.test_case()),
      may_densify_(capabilities.sparse_gradient == SparseGradient::Dense),
      is_meta_(is_meta) {
  program.use("check");
  const OracleResult& oracle = prepared.oracle(capabilities.accumulator);
  references_ = oracle.results;
  const Case call = as_called(case_);
  for (const Parameter& parameter : call.signature->parameters) {
    const Tensor* tensor = call.tensor(parameter.name);
    if (tensor == nullptr || !case_.gives(parameter.name)) continue;
    const auto check_as_sent = [&](Role role) {
      references_.push_back(*reference_for(prepared, oracle, {role, parameter.name}));
    };
    const bool changed_by_step = tensor_after_steps(call, parameter.name) != tensor;
    if (oracle.find({Role::InputAfter, parameter.name}) != nullptr) {
      if (is_view(*tensor) && !changed_by_step) check_as_sent(Role::StorageAfter);
    } else if (tensor->skipped_rows() > 0 || changed_by_step) {
      check_as_sent(Role::InputAfter);
    } else if (!is_meta) {
      unchanged_.emplace_back(parameter.name);
      if (is_view(*tensor)) unchanged_.push_back(storage_name(parameter.name));
    }
  }
}

void CheckWriter::check(const OracleTensor& reference) {
  const auto fits = [&](double value) { return identical(rounded(value, reference.dtype), value); };
  // The values are written in their own dtype if it holds them, as that is shorter.
  const DType widest = is_complex(reference.dtype) ? DType::Complex128 : DType::Float64;
  const DType dtype = std::ranges::all_of(reference.values, fits) ? reference.dtype : widest;
  const Tensor* argument = case_.tensor(reference.name.tensor);
  const std::string_view on = program_.pick("True", "true");
  Words rules;
  const auto add = [&](std::string_view name, std::string_view value) {
    rules.push_back(rule(program_, name, value));
  };
  if (dtype != reference.dtype) add("dtype", dtype_literal(program_.language(), reference.dtype));
  if (const std::string slack = tolerance_literal(reference, program_.values()); !slack.empty())
    add("slack", slack);
  if (reference.sparse) add("sparse", on);
  if (reference.sparse && (may_densify_ || reference.may_be_dense)) add("may_be_dense", on);
  if (argument != nullptr && argument->skipped_rows() > 0) {
    add("skipped", std::to_string(argument->skipped_rows()));
    add("step", std::to_string(argument->row_step()));
  }
  if (reference.copied && reference.tolerance.empty() &&
      std::ranges::count(reference.values, 0) > 0)
    add("signs", on);
  if (!reference.tie_groups.empty()) add("ties", ties_literal(reference, program_));
  const bool in_grad = reference.name.role == Role::Gradient && !returns_gradients(case_);
  program_.statement("check({}, {}{}, device, {}{})", program_.quoted(label_of(reference.name)),
                     variable_of(case_, reference.name),
                     in_grad ? program_.pick(".grad", ".grad()") : "",
                     program_.values().tensor(reference.values, reference.shape, dtype),
                     with_rules(program_, rules));
}

bool CheckWriter::rescales() const {
  return case_.gives("max_norm") && case_.steps.empty() &&
         std::ranges::any_of(references_, [&](const OracleTensor& each) {
           return each.name == ResultName{Role::InputAfter, "weight"} &&
                  !std::ranges::equal(each.values, case_.tensor("weight")->values(), identical);
         });
}

void CheckWriter::check_aliases() {
  // A kernel that works in place returns its argument.
  if (case_.call.ends_with('_')) return;
  Words results;
  Words inputs;
  for (const OracleTensor& each : references_) {
    const bool in_grad = each.name.role == Role::Gradient && !returns_gradients(case_);
    const std::string variable = variable_of(case_, each.name);
    if (each.name.role > Role::Gradient || each.sparse) continue;
    if (program_.in_python()) {
      results.push_back(
          fmt::format(R"("{}": {}{})", label_of(each.name), variable, in_grad ? ".grad" : ""));
    } else if (!in_grad) {
      results.push_back(variable);
    }
  }
  const Case call = as_called(case_);
  for (const Parameter& parameter : call.signature->parameters) {
    if (call.tensor(parameter.name) == nullptr) continue;
    inputs.push_back(fmt::format(R"("{0}": {0})", parameter.name));
    if (program_.in_python() || results.empty() || parameter.name == "grad_output") continue;
    program_.line(R"(TORCH_CHECK(!{0}.is_alias_of({1}), "{0} shares memory with {1}");)",
                  results.front(), parameter.name);
  }
  if (!program_.in_python()) return;
  program_.include("python/bagcheck_runner/functions/aliases.py");
  program_.statement("assert_no_alias({{{}}}, {{{}}})", listed(results), listed(inputs));
}

void CheckWriter::copy_inputs() {
  if (rescales())
    program_.statement(
        "{}", program_.pick("version = weight._version", "auto version = weight._version()"));
  for (const std::string& name : unchanged_)
    program_.statement("{0}{1}_before = {1}.detach().cpu().clone()",
                       program_.pick("", "at::Tensor "), name);
}

void CheckWriter::check_outputs() {
  for (const OracleTensor& reference : references_) {
    if (reference.name.role == Role::Output) check(reference);
  }
}

void CheckWriter::check_the_rest() {
  for (const OracleTensor& reference : references_) {
    if (reference.name.role != Role::Output) check(reference);
  }
  const std::string signs =
      with_rules(program_, {rule(program_, "signs", program_.pick("True", "true"))});
  for (const std::string& name : unchanged_)
    program_.statement(R"(check("{0} afterwards", {0}, device, {0}_before{1}))", name, signs);
  if (is_meta_) return;
  if (rescales()) {
    program_.line("{}\"max_norm does not bump the version counter\"{}",
                  program_.pick("assert weight._version > version, ",
                                "TORCH_CHECK(weight._version() > version, "),
                  program_.pick("", ");"));
  }
  check_aliases();
}

void CheckWriter::check_against_fakes(CallWriter& call) {
  Words names;
  for (const Output& output : case_.called().outputs) {
    if (output.auxiliary) names.emplace_back(output.name);
  }
  if (names.empty() || !program_.in_python()) return;
  program_.comment("torch.compile plans with the shapes and dtypes of FakeTensorMode.");
  for (const std::string& name : names)
    program_.line("real_{0} = [{0}.dtype, list({0}.shape)]", name);
  program_.block(
      "with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():",
      [&] { call.plain_call(); });
  for (const std::string& name : names) {
    program_.line("fake = [{0}.dtype, list({0}.shape)]", name);
    program_.line(
        R"(assert real_{0} == fake, f"{0} is {{real_{0}}}, but FakeTensorMode gives {{fake}}")",
        name);
  }
}

}  // namespace bagcheck::program
