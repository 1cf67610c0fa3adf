#include "ops/capability.hpp"

#include "ops/registry.hpp"
#include "query/common_features.hpp"
#include "query/condition_text.hpp"

namespace bagcheck {
namespace {

bool has_floating_table(const Features& features) {
  return is_floating(static_cast<DType>(features[feature::kDType]));
}

}  // namespace

Capability::Capability(const Case& test_case, const Features& features) {
  for (const Feature each : all_features()) {
    const bool common =
        each == feature::kOp || each == feature::kCall || each == feature::kTransform;
    if (common || (each->names_capability && features[each] != kAbsent)) {
      cases.require(Term::equal(each, features[each]));
    }
  }
  if (!operator_of(test_case).required) return;
  Term dtypes = Term::equal(feature::kDType, features[feature::kDType]);
  for (const DType dtype : kFloatingDTypes) {
    if (has_floating_table(features)) dtypes.allowed |= Term::equal(feature::kDType, dtype).allowed;
  }
  cases.require(dtypes);
}

Condition Capability::shown() const {
  Condition terms;
  for (const Term& term : cases.terms()) {
    if (term.feature == feature::kOp || !term.allows(term.feature->plain)) terms.require(term);
  }
  return terms;
}

std::string Capability::name() const { return filter_text(shown()); }

bool is_optional(const Case& test_case, const Features& features, const Validity& validity) {
  const bool is_kernel = !test_case.called().call.aten.empty();
  const bool transformed =
      test_case.transform != Transform::None && test_case.transform != Transform::Autocast;
  // No backend has bags of integers, and each must refuse them.
  const bool other_table =
      !has_floating_table(features) && validity.broken_rule.name() != "integer_table";
  return !operator_of(test_case).required || is_kernel || transformed || other_table;
}

}  // namespace bagcheck
