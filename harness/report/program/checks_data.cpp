#include <algorithm>

#include "judge/compare.hpp"
#include "report/program/literals.hpp"
#include "report/program/program_data.hpp"

namespace bagcheck::program {
namespace {

bool all_zero(const std::vector<double>& values) {
  return std::ranges::count(values, 0) == std::ssize(values);
}

bool checks_signed_zeros(const OracleTensor& reference) {
  return reference.copied && reference.tolerance.empty() &&
         std::ranges::count(reference.values, 0) > 0;
}

/// The variable that holds the whole storage of a view.
std::string storage_name(std::string_view name) { return std::string(name) + "_storage"; }

/// Backward kernels and some transforms return the gradients, and leave no `.grad`.
bool returns_gradients(const Case& test_case) {
  return test_case.transform == Transform::DoubleBackward ||
         test_case.transform == Transform::PerSampleGrad ||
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
  if (all_zero(tolerance)) return "";
  const bool uniform = std::ranges::count(tolerance, tolerance.front()) == std::ssize(tolerance);
  if (!uniform) return writer.tensor(tolerance, reference.shape, DType::Float64);
  return writer.language() == Language::Python
             ? writer.number(tolerance.front())
             : writer.tensor({tolerance.data(), 1}, {}, DType::Float64);
}

Json check_data(const Case& test_case, const OracleTensor& reference, ValueWriter& writer) {
  const Language language = writer.language();
  const auto tie_data = [&](const TieGroup& group) -> Json {
    const std::vector<double> positions(group.elements.begin(), group.elements.end());
    return {{"positions", writer.tensor(positions, {std::ssize(positions)}, DType::Int64)},
            {"total", writer.number(group.total)},
            {"tolerance", writer.number(group.tolerance)}};
  };
  const auto fits = [&](double value) { return identical(rounded(value, reference.dtype), value); };
  // The values are written in their own dtype if it holds them, as that is shorter.
  const DType widest = is_complex(reference.dtype) ? DType::Complex128 : DType::Float64;
  const DType dtype = std::ranges::all_of(reference.values, fits) ? reference.dtype : widest;
  const auto [role, name, step] = reference.name;
  const Tensor* argument = test_case.tensor(name);
  Json data = {
      {"dtype", dtype == reference.dtype ? "" : dtype_literal(language, reference.dtype)},
      {"tolerance", tolerance_literal(reference, writer)},
      {"sparse", reference.sparse},
      {"skipped_rows", argument != nullptr ? argument->skipped_rows() : 0},
      {"row_step", argument != nullptr && argument->row_step() > 1 ? argument->row_step() : 0},
      {"signed_zeros", checks_signed_zeros(reference)},
      {"ties", json_list(reference.tie_groups, tie_data)}};
  data.update({{"has_rules", std::ranges::any_of(data, is_present)},
               {"label", string_literal(language, label_of(reference.name))},
               {"variable", variable_of(test_case, reference.name)},
               {"is_gradient", role == Role::Gradient && !returns_gradients(test_case)},
               {"values", writer.tensor(reference.values, reference.shape, dtype)}});
  return data;
}

struct Checks {
  std::vector<OracleTensor> references;
  /// The variables that are compared with a copy from before the call.
  std::vector<std::string> unchanged{};
  bool unchanged_have_zeros = false;
};

Checks checks_of(const PreparedCase& prepared, const OracleResult& oracle, bool is_meta) {
  Checks checks{oracle.results};
  const Case call = as_called(prepared.test_case());
  for (const Parameter& parameter : call.signature->parameters) {
    const Tensor* tensor = call.tensor(parameter.name);
    if (tensor == nullptr || !prepared.test_case().gives(parameter.name)) continue;
    const auto check_as_sent = [&](Role role) {
      checks.references.push_back(*reference_for(prepared, oracle, {role, parameter.name}));
    };
    const bool changed_by_step = tensor_after_steps(call, parameter.name) != tensor;
    if (oracle.find({Role::InputAfter, parameter.name}) != nullptr) {
      if (is_view(*tensor) && !changed_by_step) check_as_sent(Role::StorageAfter);
    } else if (tensor->skipped_rows() > 0 || changed_by_step) {
      check_as_sent(Role::InputAfter);
    } else if (!is_meta) {
      checks.unchanged.emplace_back(parameter.name);
      if (is_view(*tensor)) checks.unchanged.push_back(storage_name(parameter.name));
      checks.unchanged_have_zeros |=
          is_floating(real_dtype(tensor->dtype())) && std::ranges::count(tensor->values(), 0) > 0;
    }
  }
  return checks;
}

}  // namespace

Json checks_data(const PreparedCase& prepared, const Capabilities& capabilities, bool is_meta,
                 ValueWriter& writer) {
  Validity validity = prepared.validity();
  if (is_meta && validity.by_values) validity.requirement = Requirement::Open;
  const bool must_raise = validity.requirement == Requirement::Refuse;
  Json data = {{"must_raise", must_raise},
               {"unspecified", !must_raise && !validity.has_results()},
               {"has_results", validity.has_results()},
               {"reason", validity.reason}};
  if (!validity.has_results()) return data;

  const Checks checks = checks_of(prepared, prepared.oracle(capabilities.accumulator), is_meta);
  const auto any = [&](auto test) { return std::ranges::any_of(checks.references, test); };
  // The program's `check` function has only the parts that these flags ask for.
  data.update(
      {{"any_zero_gradient", any([](const OracleTensor& each) {
          return each.name.role == Role::Gradient && all_zero(each.values);
        })},
       {"any_sparse", any(&OracleTensor::sparse)},
       {"any_ties", any([](const OracleTensor& each) { return !each.tie_groups.empty(); })},
       {"any_signed_zeros", any(checks_signed_zeros) || checks.unchanged_have_zeros},
       {"any_skipped_rows", prepared.is_huge()},
       {"may_densify",
        capabilities.sparse_gradient == SparseGradient::Dense || any(&OracleTensor::may_be_dense)},
       {"any_complex", any([](const OracleTensor& each) { return is_complex(each.dtype); })},
       {"checks_fakes", !is_meta && any_matches(capabilities.claims, prepared.features())},
       {"unchanged", checks.unchanged},
       {"output_checks", nullptr},
       {"other_checks", nullptr}});
  for (const OracleTensor& reference : checks.references) {
    data[reference.name.role == Role::Output ? "output_checks" : "other_checks"].push_back(
        check_data(prepared.test_case(), reference, writer));
  }
  return data;
}

}  // namespace bagcheck::program
