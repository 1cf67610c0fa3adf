#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "core/symptom.hpp"
#include "ops/oracle_result.hpp"
#include "profile/profile.hpp"

// The one comparison of a result with a reference: first the metadata, then the elements and the
// tie groups. The reference is the oracle's result, an input as it was sent, or a golden result.
namespace bagcheck {

/// The meta device has shapes but no values.
enum class ValueAccess { Available, ShapesOnly };

/// All that is compared before the values.
struct Metadata {
  Shape shape;
  DType dtype = DType::Float32;
  Form form = Form::Dense;
  bool has_values = true;
  std::string_view defect{};
  /// Dense if this side may be dense where the other is sparse.
  SparseGradient sparse_gradient = SparseGradient::Sparse;
};

struct MetadataRules {
  /// Chooses the wording: "was" for a stored reference, "expected" for the oracle.
  bool stored = false;
  /// Whether one sparse form differs from another.
  bool exact_form = false;
  ValueAccess access = ValueAccess::Available;
};

Metadata metadata_of(const Result& result, SparseGradient sparse_gradient);
Metadata metadata_of(const OracleTensor& reference);

/// The first difference, such as "has the shape [2], expected [3]"; "" if there is none.
std::string compare_metadata(const Metadata& actual, const Metadata& reference,
                             const MetadataRules& rules = {});

struct WrongTieGroup {
  const TieGroup* group;
  double sum;
  /// How far the sum lies outside its tolerance.
  double excess;
};

struct WrongValues {
  /// Positions in row-major order, ascending.
  std::vector<std::size_t> elements;
  std::vector<WrongTieGroup> tie_groups;

  bool empty() const { return elements.empty() && tie_groups.empty(); }
};

/// `actual` has the reference's shape. The result points into `reference`.
WrongValues compare_values(std::span<const double> actual, const OracleTensor& reference);

inline bool within(double actual, double reference, double tolerance) {
  if (std::abs(actual - reference) <= tolerance || tolerance == kUnspecified) return true;
  if (std::isnan(actual)) return std::isnan(reference) || (std::isinf(reference) && tolerance > 0);
  return actual == reference;
}

/// One element of `compare_values`.
bool is_right(double actual, const OracleTensor& reference, std::size_t flat);

/// Whether two results, right or wrong, differ in this element by no more than rounding.
bool differ_only_by_rounding(double one, double other, const OracleTensor& oracle,
                             std::size_t flat);

/// "weight.grad[2, 0]"
std::string element_label(const ResultName& name, std::size_t flat, const Shape& shape);

/// "1.5", or "1.5 (within 0.001)" if the tolerance is not 0.
std::string value_with_tolerance(double value, DType dtype, double tolerance);

Symptom symptom_of_metadata(const ResultName& name);
Symptom symptom_of_values(const ResultName& name);
/// Of a call that ends with this status although its reference does not.
Symptom symptom_of_status(Status status, Phase phase);

}  // namespace bagcheck
