#include "judge/compare_tensors.hpp"

#include <fmt/format.h>

#include "core/values_json.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

bool forms_agree(const Metadata& one, const Metadata& other, bool exact) {
  if (one.form == other.form) return true;
  if (one.form != Form::Dense && other.form != Form::Dense) return !exact;
  return (one.form == Form::Dense ? one : other).sparse_gradient == SparseGradient::Dense;
}

}  // namespace

Metadata metadata_of(const Result& result, SparseGradient sparse_gradient) {
  return {result.shape,  result.dtype,   result.form, result.values.has_value(),
          result.defect, sparse_gradient};
}

Metadata metadata_of(const OracleTensor& reference) {
  return {reference.shape, reference.dtype, reference.sparse ? Form::Coo : Form::Dense};
}

std::string compare_metadata(const Metadata& actual, const Metadata& reference,
                             const MetadataRules& rules) {
  if (actual.defect.empty() != reference.defect.empty()) {
    if (!rules.stored) return std::string(actual.defect);
    return actual.defect.empty() ? "is usable, but was not: it " + shortened(reference.defect, 200)
                                 : shortened(actual.defect, 200) + ", but was usable";
  }
  if (actual.shape != reference.shape) {
    return fmt::format("has the shape {}, {} {}", shape_text(actual.shape),
                       rules.stored ? "had" : "expected", shape_text(reference.shape));
  }
  if (actual.dtype != reference.dtype) {
    return fmt::format("is {}, {} {}", name_of(actual.dtype), rules.stored ? "was" : "expected",
                       name_of(reference.dtype));
  }
  if (!forms_agree(actual, reference, rules.exact_form)) {
    if (rules.stored) {
      return fmt::format("is {}, was {}", name_of(actual.form), name_of(reference.form));
    }
    if (actual.form != Form::Dense) return "is sparse, expected dense";
    return R"(is dense, expected sparse; a backend that densifies declares "sparse_gradient": "dense")";
  }
  if (actual.has_values != reference.has_values && rules.access == ValueAccess::Available) {
    if (!rules.stored) return "has far too many sparse entries";
    return actual.has_values ? "has values, but had none" : "has no values, but had some";
  }
  return "";
}

WrongValues compare_values(std::span<const double> actual, const OracleTensor& reference) {
  WrongValues wrong;
  for (std::size_t flat = 0; flat < actual.size(); ++flat) {
    // Most elements are exact, which is the quicker test.
    if (identical(actual[flat], reference.values[flat])) continue;
    if (!is_right(actual[flat], reference, flat)) wrong.elements.push_back(flat);
  }
  for (const TieGroup& group : reference.tie_groups) {
    double sum = 0;
    for (const std::int64_t flat : group.elements) sum += actual[flat];
    if (within(sum, group.total, group.tolerance)) continue;
    const double error = sum - group.total;
    wrong.tie_groups.push_back({&group, sum, error - std::copysign(group.tolerance, error)});
  }
  return wrong;
}

bool is_right(double actual, const OracleTensor& reference, std::size_t flat) {
  const double tolerance = reference.tolerance_at(flat);
  return reference.copied && tolerance == 0 ? identical(actual, reference.values[flat])
                                            : within(actual, reference.values[flat], tolerance);
}

bool differ_only_by_rounding(double one, double other, const OracleTensor& oracle,
                             std::size_t flat) {
  if (identical(one, other)) return true;
  const bool one_is_right = is_right(one, oracle, flat);
  const bool other_is_right = is_right(other, oracle, flat);
  const double distance = std::abs(one - other);
  if (!one_is_right && !other_is_right && std::isfinite(distance) &&
      distance <= oracle.rounding_of_wrong(flat, one) + oracle.rounding_of_wrong(flat, other)) {
    return true;
  }
  const double tolerance = oracle.tolerance_at(flat);
  if (oracle.copied && tolerance == 0) return false;
  return distance <= 2 * tolerance || (one_is_right && other_is_right);
}

std::string element_label(const ResultName& name, std::size_t flat, const Shape& shape) {
  const std::string index = shape_text(coordinates_of(static_cast<std::int64_t>(flat), shape));
  if (name.role == Role::InputAfter) return fmt::format("afterwards {}{}", name.tensor, index);
  if (name.role == Role::StorageAfter) {
    return fmt::format("afterwards the gap at {} of {}'s storage", index, name.tensor);
  }
  return label_of(name) + index;
}

std::string value_with_tolerance(double value, DType dtype, double tolerance) {
  const std::string text = value_text(value, dtype);
  return tolerance > 0 ? fmt::format("{} (within {:.2g})", text, tolerance) : text;
}

Symptom symptom_of_metadata(const ResultName& name) {
  return {name.is_input() ? Kind::MutatedInput : Kind::WrongShape, std::string(name.tensor)};
}

Symptom symptom_of_values(const ResultName& name) {
  const Kind kind = name.is_input()             ? Kind::MutatedInput
                    : name.role == Role::Output ? Kind::WrongOutput
                                                : Kind::WrongGradient;
  return {kind, std::string(name.tensor)};
}

Symptom symptom_of_status(Status status, Phase phase) {
  if (status == Status::Raised) return {Kind::UnexpectedError, "", phase};
  if (status == Status::Completed) return {Kind::MissingError};
  return {status == Status::Hung ? Kind::Hang : Kind::Crash};
}

}  // namespace bagcheck
