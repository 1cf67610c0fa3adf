#include "judge/compare.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

#include "core/values_json.hpp"
#include "judge/fingerprint.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

const Tensor* argument_named(const Case& test_case, std::string_view name) {
  for (std::size_t slot = 0; slot < test_case.arguments.size(); ++slot) {
    if (test_case.parameter(slot).name == name) return test_case.tensor(slot);
  }
  return nullptr;
}

/// The first line; and the second, if the first only announces it, as wrapped errors do.
std::string headline_of(std::string_view message) {
  std::string text(trimmed(message));
  if (const auto end = text.find('\n'); end != std::string::npos && text[end - 1] == ':') {
    text = text.substr(0, end).append(" ").append(trimmed(std::string_view(text).substr(end)));
  }
  return shortened(text, 300);
}

std::string wrong_elements(const OracleTensor& expected, const std::vector<double>& actual) {
  std::size_t first = 0;
  // Most elements are exact, which is the quicker test.
  while (first < actual.size() && (identical(actual[first], expected.values[first]) ||
                                   is_right(actual[first], expected, first))) {
    ++first;
  }
  if (first == actual.size()) return "";
  std::size_t count = 0;
  for (std::size_t flat = first; flat < actual.size(); ++flat) {
    count += is_right(actual[flat], expected, flat) ? 0 : 1;
  }
  const double tolerance = expected.tolerance_at(first);
  return fmt::format(
      "{} is {}, expected {}{}{}", element_label(expected.name, first, expected.shape),
      value_text(actual[first], expected.dtype),
      value_text(rounded(expected.values[first], expected.dtype), expected.dtype),
      tolerance > 0 && std::isfinite(expected.values[first])
          ? fmt::format(" (within {:.2g})", tolerance)
          : "",
      count > 1 ? fmt::format("; {} of {} elements differ", count, actual.size()) : "");
}

double sum_of(const TieGroup& tie_group, const std::vector<double>& actual) {
  double sum = 0;
  for (const std::int64_t flat : tie_group.elements) sum += actual[flat];
  return sum;
}

std::string wrong_shares(const OracleTensor& expected, const std::vector<double>& actual) {
  for (const TieGroup& tie_group : expected.tie_groups) {
    if (excess_of(tie_group, actual) == 0) continue;
    const std::string element =
        element_label(expected.name, tie_group.elements.front(), expected.shape);
    if (tie_group.elements.size() > 1) {
      return fmt::format("{} and the rows that tie with it get {} in all, expected {}", element,
                         sum_of(tie_group, actual), tie_group.total);
    }
    return fmt::format("{} is {}, but the bags that its row ties in can give it only {:g} to {:g}",
                       element, sum_of(tie_group, actual), tie_group.total - tie_group.tolerance,
                       tie_group.total + tie_group.tolerance);
  }
  return "";
}

/// Leaves out the text of a defect, which may hold an index that was never written.
Fingerprint fingerprint_of_misshapen(const OracleTensor& expected, const Result& result) {
  // Behind a wrong dtype or form, the values can still go wrong as well.
  const bool comparable = result.values && result.shape == expected.shape;
  Fingerprint fingerprint = comparable ? fingerprint_of(expected, *result.values) : Fingerprint();
  fingerprint.marks += static_cast<std::uint32_t>(
      digest_of(fmt::format("{} {} {} {}", shape_text(result.shape), name_of(result.dtype),
                            result.form == Form::Dense, result.defect.empty())));
  return fingerprint;
}

class Comparer {
 public:
  Comparer(const PreparedCase& prepared, const Outcome& outcome, const Capabilities& capabilities,
           ValueAccess access)
      : prepared_(prepared),
        oracle_(prepared.oracle(capabilities.accumulator)),
        outcome_(outcome),
        capabilities_(capabilities),
        access_(access) {}

  Comparison run() && {
    const Validity& validity = oracle_.validity;
    if (validity.requirement == Requirement::Refuse && is_refusal(outcome_, capabilities_)) {
      comparison_.unspecified = validity.by_values && access_ == ValueAccess::ShapesOnly;
    } else if (outcome_.died()) {
      add({outcome_.status == Status::Hung ? Kind::Hang : Kind::Crash}, outcome_.message);
    } else if (validity.has_results()) {
      compare_results();
    } else if (validity.requirement != Requirement::Refuse ||
               (validity.by_values && access_ == ValueAccess::ShapesOnly)) {
      comparison_.unspecified = true;
    } else if (outcome_.status != Status::Raised) {
      add({Kind::MissingError}, fmt::format("returns, although {}", validity.reason));
    } else if (outcome_.phase == Phase::Setup) {
      add({Kind::UnexpectedError, "", Phase::Setup}, outcome_words(outcome_));
    } else {
      add({Kind::MissingError},
          fmt::format("runs, although {}, and {}", validity.reason, outcome_words(outcome_)));
    }
    return std::move(comparison_);
  }

 private:
  void add(Symptom symptom, std::string detail, std::optional<ResultName> result = std::nullopt,
           Fingerprint fingerprint = {}) {
    comparison_.discrepancies.push_back(
        {std::move(symptom), std::move(detail), result, fingerprint});
  }

  void compare_results() {
    for (const Result& result : outcome_.results) {
      if (result.name.role >= Role::InputAfter && oracle_.find(result.name) == nullptr) {
        compare_untouched(result.name);
      }
    }
    const bool raised = outcome_.status == Status::Raised;
    for (const OracleTensor& expected : oracle_.results) {
      if (raised && outcome_.find(expected.name) == nullptr) continue;
      // All that follows from a misshapen output is wrong for that reason.
      if (!compare_result(expected) && expected.name.role == Role::Output) return;
    }
    if (raised && (oracle_.validity.requirement == Requirement::Compute ||
                   !is_refusal(outcome_, capabilities_))) {
      add({Kind::UnexpectedError, "", outcome_.phase}, outcome_words(outcome_), std::nullopt,
          {.marks = is_illegal_access(outcome_) ? 1U : 0U});
    }
    if (!raised && any_matches(capabilities_.require_native, prepared_.features()))
      require_native();
  }

  void compare_untouched(const ResultName& name) {
    if (const auto original = required_result(prepared_, oracle_, name)) compare_result(*original);
  }

  void require_native() {
    const Phase phase = outcome_.forward == Execution::Fallback ? Phase::Forward : Phase::Backward;
    if (phase == Phase::Forward || outcome_.backward == Execution::Fallback) {
      add({Kind::Fallback, "", phase},
          fmt::format("{} falls back, but the profile requires it to be native", name_of(phase)));
    }
  }

  std::string misshapen(const OracleTensor& expected, const Result& result) const {
    if (!result.defect.empty()) return result.defect;
    if (result.shape != expected.shape) {
      return fmt::format("has the shape {}, expected {}", shape_text(result.shape),
                         shape_text(expected.shape));
    }
    if (result.dtype != expected.dtype) {
      return fmt::format("is {}, expected {}", name_of(result.dtype), name_of(expected.dtype));
    }
    if (result.form != Form::Dense && !expected.sparse) return "is sparse, expected dense";
    if (result.form == Form::Dense && expected.sparse &&
        capabilities_.sparse_gradient == SparseGradient::Sparse) {
      return R"(is dense, expected sparse; a backend that densifies declares "sparse_gradient": "dense")";
    }
    if (!result.values && access_ == ValueAccess::Available) {
      return "has far too many sparse entries";
    }
    return "";
  }

  /// False if the result is too misshapen to compare its values.
  bool compare_result(const OracleTensor& expected) {
    const ResultName& name = expected.name;
    const Result* result = outcome_.find(name);
    if (const std::string flaw = result != nullptr ? misshapen(expected, *result) : "";
        !flaw.empty()) {
      add({name.role >= Role::InputAfter ? Kind::MutatedInput : Kind::WrongShape,
           std::string(name.tensor)},
          fmt::format("{} {}", label_of(name), flaw), std::nullopt,
          fingerprint_of_misshapen(expected, *result));
      return false;
    }
    const std::vector<double>* actual = values_in(outcome_, prepared_, name);
    if (result == nullptr && actual == nullptr) {
      // Autograd takes a missing gradient for zero.
      if (name.role == Role::Gradient &&
          std::ranges::count(expected.values, 0) == std::ssize(expected.values)) {
        return true;
      }
      add(symptom_of_values(name), label_of(name) + " is None", name);
      return false;
    }
    if (access_ == ValueAccess::ShapesOnly) return true;
    std::string detail = wrong_elements(expected, *actual);
    if (detail.empty()) detail = wrong_shares(expected, *actual);
    if (!detail.empty())
      add(symptom_of_values(name), std::move(detail), name, fingerprint_of(expected, *actual));
    comparison_.unspecified |= name.role != Role::StorageAfter && expected.has_unspecified();
    return true;
  }

  const PreparedCase& prepared_;
  const OracleResult& oracle_;
  const Outcome& outcome_;
  const Capabilities& capabilities_;
  ValueAccess access_;
  Comparison comparison_;
};

}  // namespace

Comparison compare(const PreparedCase& prepared, const Outcome& outcome,
                   const Capabilities& capabilities, ValueAccess access) {
  return Comparer(prepared, outcome, capabilities, access).run();
}

Failure failure_of(std::span<const Discrepancy> discrepancies) {
  Failure failure;
  for (const Discrepancy& each : discrepancies) {
    // A tensor and the gaps of its storage have one symptom. The tensor comes first, and decides.
    if (!has_symptom(failure, each.symptom)) failure.push_back({each.symptom, each.fingerprint});
  }
  return failure;
}

bool is_illegal_access(const Outcome& outcome) {
  return boost::icontains(outcome.message, kIllegalAccess) ||
         boost::icontains(outcome.log, kIllegalAccess);
}

bool is_refusal(const Outcome& outcome, const Capabilities& capabilities) {
  const bool raised = outcome.status == Status::Raised && outcome.phase != Phase::Setup;
  return (raised || (outcome.aborted && capabilities.aborts_on_invalid)) &&
         !is_illegal_access(outcome);
}

bool loses_to_narrow_sums(const PreparedCase& prepared, const Outcome& outcome,
                          Capabilities capabilities, ValueAccess access) {
  const auto is_open = [](const OracleTensor& result) {
    return byte_size(result.dtype) == 2 && result.has_unspecified();
  };
  if (capabilities.accumulator != Accumulator::Own ||
      std::ranges::none_of(prepared.oracle(Accumulator::Own).results, is_open)) {
    return false;
  }
  capabilities.accumulator = Accumulator::Float32;
  return !compare(prepared, outcome, capabilities, access).discrepancies.empty();
}

double excess_of(const TieGroup& tie_group, const std::vector<double>& actual) {
  const double sum = sum_of(tie_group, actual);
  if (within(sum, tie_group.total, tie_group.tolerance)) return 0;
  return sum - tie_group.total - std::copysign(tie_group.tolerance, sum - tie_group.total);
}

bool is_right(double actual, const OracleTensor& expected, std::size_t flat) {
  const double tolerance = expected.tolerance_at(flat);
  return expected.copied && tolerance == 0 ? identical(actual, expected.values[flat])
                                           : within(actual, expected.values[flat], tolerance);
}

std::optional<OracleTensor> required_result(const PreparedCase& prepared,
                                            const OracleResult& oracle, const ResultName& name) {
  if (const OracleTensor* expected = oracle.find(name)) return *expected;
  const Tensor* tensor = argument_named(prepared.test_case(), name.tensor);
  if (tensor == nullptr || name.role < Role::InputAfter) return std::nullopt;
  const bool huge = prepared.is_huge();
  const Case sent = huge ? with_shifted_indices(prepared.test_case()) : prepared.test_case();
  tensor = argument_named(sent, name.tensor);
  OracleTensor original{name, tensor->dtype(), tensor->shape(), tensor->values()};
  // A huge table comes back as its rows that are not zero, which loses the sign of the others.
  original.copied = !huge;
  if (name.role == Role::StorageAfter) {
    // Only the gaps: the elements are judged as the tensor.
    original.values = tensor->storage();
    original.shape = {std::ssize(original.values)};
    original.tolerance.resize(original.values.size());
    for_each_position(tensor->shape(), tensor->view(),
                      [&](auto /*flat*/, auto at) { original.tolerance[at] = kUnspecified; });
  }
  return original;
}

const std::vector<double>* values_in(const Outcome& outcome, const PreparedCase& prepared,
                                     const ResultName& name) {
  if (const Result* result = outcome.find(name)) return result->values ? &*result->values : nullptr;
  if (name.role != Role::InputAfter || outcome.status != Status::Completed) return nullptr;
  const Tensor* tensor = argument_named(prepared.test_case(), name.tensor);
  return tensor != nullptr ? &tensor->values() : nullptr;
}

std::string outcome_words(const Outcome& outcome) {
  if (outcome.status == Status::Completed) return "returns";
  if (outcome.died()) return printable(outcome.message);
  const std::string where =
      outcome.phase == Phase::Setup ? "while its arguments are copied to the device"
      : outcome.in_fetch ? fmt::format("while a result is fetched after {}", name_of(outcome.phase))
                         : fmt::format("in {}", name_of(outcome.phase));
  return fmt::format("raises {}: {}", where, headline_of(outcome.message));
}

std::string element_label(const ResultName& name, std::size_t flat, const Shape& shape) {
  const std::string index = shape_text(coordinates_of(static_cast<std::int64_t>(flat), shape));
  if (name.role == Role::InputAfter) return fmt::format("afterwards {}{}", name.tensor, index);
  if (name.role == Role::StorageAfter) {
    return fmt::format("afterwards the gap at {} of {}'s storage", index, name.tensor);
  }
  return label_of(name) + index;
}

Symptom symptom_of_values(const ResultName& name) {
  const Kind kind = name.role == Role::Output     ? Kind::WrongOutput
                    : name.role == Role::Gradient ? Kind::WrongGradient
                                                  : Kind::MutatedInput;
  return {kind, std::string(name.tensor)};
}

}  // namespace bagcheck
