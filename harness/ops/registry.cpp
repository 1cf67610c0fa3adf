#include "ops/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/case_json.hpp"
#include "ops/cost.hpp"
#include "ops/lookup/feature_specs.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"

namespace bagcheck {

std::span<const OperatorSpec* const> operators() {
  static const std::array all = {
#define BAGCHECK_OPERATOR(name) &name::spec(),
#include "ops/operators.inc"
#undef BAGCHECK_OPERATOR
  };
  return all;
}

namespace {

/// Makes the features and rules of all operators known to conditions.
class Vocabulary {
 public:
  Vocabulary() {
    using namespace feature;
    register_feature(kOp);
    register_feature(kInvalid);
    register_feature(kCall);
    register_feature(kTransform);
    register_feature(kDeterministic);
    register_feature(kSteps);
    for (const OperatorSpec* op : operators()) {
      operator_names_.push_back(op->signature.name);
      for (const std::string_view rule : op->rules) {
        if (std::ranges::count(rule_names_, rule) == 0) rule_names_.push_back(rule);
      }
      for (const Signature& other : op->signature.other_calls) {
        if (std::ranges::count(call_names_, other.call.name) == 0) {
          call_names_.push_back(other.call.name);
        }
      }
      std::ranges::for_each(op->features, register_feature);
    }
    for (const FeatureSpec* common : {&kDType, &kBackward, &kAutograd, &kNegativeValues,
                                      &kWideValues, &kNonFiniteValues, &kNegativeZero, &kThreads}) {
      register_feature(*common);
    }
    for (const DerivedSize& each : kTimesColumns) register_feature(each.spec);
    for (const DerivedSize& each : kAlignments) register_feature(each.spec);
    register_feature(kGuard);
    kOp.values = operator_names_;
    kInvalid.values = rule_names_;
    kCall.values = call_names_;
  }

 private:
  std::vector<std::string_view> operator_names_;
  std::vector<std::string_view> rule_names_;
  std::vector<std::string_view> call_names_ = {kFunctionCall};
};

const Vocabulary kVocabulary;

void check_case(const Case& test_case, const JsonNode& place) {
  const OperatorSpec& op = operator_of(test_case);
  if (exceeds_memory(test_case)) return;
  try {
    op.check(with_unread_files(test_case));
  } catch (const Misfit& misfit) {
    (misfit.parameter.empty() ? place : place.at(misfit.parameter)).fail(misfit.what());
  }
  if (!has_tensor_files(test_case) && op.largest_result(test_case) > limits::kElements) {
    place.fail(fmt::format("indices or bags times columns is above the limit of {} elements",
                           limits::kElements));
  }
}

}  // namespace

std::vector<const OperatorSpec*> operators_to_run(const Condition& only) {
  const Term* named = only.find(feature::kOp);
  std::vector<const OperatorSpec*> allowed;
  for (std::int64_t position = 0; const OperatorSpec* op : operators()) {
    if (named == nullptr || named->allows(position++)) allowed.push_back(op);
  }
  if (std::ranges::any_of(allowed, &OperatorSpec::in_default_run)) {
    std::erase_if(allowed, [](const OperatorSpec* op) { return !op->in_default_run; });
  }
  return allowed;
}

const OperatorSpec& operator_of(const Case& test_case) {
  return **std::ranges::find(operators(), test_case.signature,
                             [](const OperatorSpec* op) { return &op->signature; });
}

bool is_required_operator(std::string_view name) {
  return std::ranges::any_of(operators(), [&](const OperatorSpec* op) {
    return op->signature.name == name && op->required;
  });
}

bool is_well_formed(const Case& test_case) try {
  operator_of(test_case).check(test_case);
  return true;
} catch (const Misfit&) {
  return false;
}

Case read_stored_case(const JsonNode& node) {
  std::vector<const Signature*> signatures;
  for (const OperatorSpec* op : operators()) signatures.push_back(&op->signature);
  Case test_case = read_case_arguments(node, signatures);
  if (!tensor_file_error(test_case).empty()) return test_case;
  check_case(test_case, node);
  for (const Case& earlier : test_case.after) check_case(earlier, node.at("after"));
  return test_case;
}

Case read_case(const JsonNode& node) {
  Case test_case = read_stored_case(node);
  if (const std::string error = tensor_file_error(test_case); !error.empty())
    throw InputError(error);
  return test_case;
}

OracleResult oracle_result_of(const Case& test_case, Accumulator accumulator) {
  const OperatorSpec& op = operator_of(test_case);
  OracleResult result{op.validity(test_case), {}};
  if (test_case.deterministic && result.validity.requirement == Requirement::Compute) {
    result.validity = {Requirement::ComputeOrRefuse, {}, kNoDeterministicAlgorithm};
  }
  if (result.validity.has_results()) result.results = op.oracle(test_case, accumulator);
  return result;
}

}  // namespace bagcheck
