#include "judge/compare.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/memory_fault.hpp"
#include "core/values_json.hpp"
#include "judge/fingerprint.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// Describes the first wrong element or, if there is none, the first wrong tie group.
std::string wrong_values_text(std::span<const double> actual, const OracleTensor& reference,
                              const WrongValues& wrong) {
  if (wrong.elements.empty()) {
    const TieGroup& group = *wrong.tie_groups.front().group;
    const double sum = wrong.tie_groups.front().sum;
    const std::string element =
        element_label(reference.name, group.elements.front(), reference.shape);
    if (group.elements.size() > 1) {
      return fmt::format("{} and the rows that tie with it get {} in all, expected {}", element,
                         sum, group.total);
    }
    return fmt::format("{} is {}, but its terms can give it only {:g} to {:g}", element, sum,
                       group.total - group.tolerance, group.total + group.tolerance);
  }
  const std::size_t first = wrong.elements.front();
  const std::size_t count = wrong.elements.size();
  const double value = reference.values[first];
  return fmt::format(
      "{} is {}, expected {}{}", element_label(reference.name, first, reference.shape),
      value_text(actual[first], reference.dtype),
      value_with_tolerance(rounded(value, reference.dtype), reference.dtype,
                           std::isfinite(value) ? reference.tolerance_at(first) : 0),
      count > 1 ? fmt::format("; {} of {} elements differ", count, actual.size()) : "");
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
    if (outcome_.unavailable) return {.unspecified = true};
    if (const std::string report = checker_report(outcome_.log); !report.empty()) {
      add({Kind::MemoryError}, report.substr(0, report.find('\n')));
    } else if (validity.requirement == Requirement::Refuse && is_refusal(outcome_, capabilities_)) {
      comparison_.unspecified = validity.by_values && access_ == ValueAccess::ShapesOnly;
    } else if (outcome_.died()) {
      add(symptom_of_status(outcome_.status, outcome_.phase), outcome_.message);
    } else if (validity.requirement > Requirement::Refuse && is_memory_fault(outcome_)) {
      // A device's way to crash.
      add({Kind::Crash}, outcome_words(outcome_));
    } else if (validity.has_results()) {
      compare_results();
      compare_repeats();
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
    for (const Breach& breach : outcome_.breaches) judge(breach);
    return std::move(comparison_);
  }

 private:
  void add(Symptom symptom, std::string detail, std::optional<ResultName> result = std::nullopt,
           Fingerprint fingerprint = {}) {
    comparison_.discrepancies.push_back(
        {std::move(symptom), std::move(detail), result, fingerprint});
  }

  bool has(const Symptom& symptom) const {
    return std::ranges::count(comparison_.discrepancies, symptom, &Discrepancy::symptom) > 0;
  }

  void judge(const Breach& breach) {
    const Case& test_case = prepared_.test_case();
    const bool has_results = oracle_.validity.has_results();
    // A single kernel has arguments that the case lacks.
    const std::string tensor =
        test_case.signature->has(breach.tensor) || breach.tensor == "output" ? breach.tensor : "";
    const Symptom mutation{Kind::MutatedInput, tensor};
    switch (breach.kind) {
      case BreachKind::StrayAccess:
      case BreachKind::WriteToInput:
        // These two say the same, and have done so in stored files.
        if (has({Kind::MissingError}) || (breach.kind == BreachKind::WriteToInput && has(mutation)))
          return;
        // It is the cause of any wrong values, so it comes first.
        add({Kind::MemoryError, tensor}, breach.text);
        std::ranges::rotate(comparison_.discrepancies, comparison_.discrepancies.end() - 1);
        return;
      case BreachKind::Alias:
        // A kernel that works in place returns its argument.
        if (has_results && !test_case.call.ends_with('_'))
          add({Kind::AliasedResult, tensor}, breach.text);
        return;
      case BreachKind::UnchangedVersion:
        if (has_results && test_case.gives("max_norm") && !has(mutation))
          add(mutation, breach.text);
        return;
      case BreachKind::Registration:
        return add({Kind::BadRegistration}, breach.text);
      case BreachKind::FrozenView:
      case BreachKind::Wait:
        return;
    }
  }

  void compare_results() {
    for (const Result& result : outcome_.results) {
      if (!result.name.is_input() || oracle_.find(result.name) != nullptr) continue;
      if (const auto sent = reference_for(prepared_, oracle_, result.name)) compare_result(*sent);
    }
    const bool raised = outcome_.status == Status::Raised;
    for (const OracleTensor& reference : oracle_.results) {
      const Result* result = outcome_.find(reference.name);
      if (raised && result == nullptr) continue;
      if (result != nullptr && result->raised) {
        add({Kind::UnexpectedError, "", Phase::Forward},
            fmt::format("steps[{}] raises: {}", reference.name.step.value_or(0),
                        shortened(error_headline(result->defect), 300)),
            reference.name);
        continue;
      }
      // The gradients of an output with wrong metadata are wrong for that reason alone.
      if (!compare_result(reference) && reference.name.role == Role::Output &&
          prepared_.test_case().call != kPreparedCall)
        return;
    }
    if (std::ranges::any_of(outcome_.results, &Result::raised)) return;
    if (raised && (oracle_.validity.requirement == Requirement::Compute ||
                   !is_refusal(outcome_, capabilities_))) {
      add({Kind::UnexpectedError, "", outcome_.phase}, outcome_words(outcome_), std::nullopt,
          {.marks = is_memory_fault(outcome_) ? 1U : 0U});
    }
    if (!raised && any_matches(capabilities_.require_native, prepared_.features()))
      require_native();
    compare_auxiliary_outputs();
  }

  void compare_repeats() {
    for (const Result& repeat : outcome_.repeated) {
      const std::vector<double>* first = values_in(outcome_, prepared_, repeat.name);
      if (first == nullptr || !repeat.values || first->size() != repeat.values->size()) continue;
      const auto [one, other] = std::ranges::mismatch(*first, *repeat.values, identical);
      const Symptom symptom{Kind::Nondeterministic, std::string(repeat.name.tensor)};
      if (one == first->end() || has(symptom)) continue;
      if (prepared_.is_private()) {
        add(symptom, label_of(repeat.name) + " differs from one run to another");
        continue;
      }
      // The entries of a sparse tensor were added up in float64.
      const DType dtype = repeat.form == Form::Dense ? repeat.dtype : DType::Float64;
      add(symptom, fmt::format("{} is {} in one run and {} in another",
                               element_label(repeat.name, one - first->begin(), repeat.shape),
                               value_text(*one, dtype), value_text(*other, dtype)));
    }
  }

  void compare_auxiliary_outputs() {
    for (const auto& [name, real, fake] : outcome_.auxiliary) {
      if (real == fake) continue;
      add({Kind::WrongShape, std::string(name)},
          fmt::format("{} is {}, but FakeTensorMode gives {}", name, real, fake));
      comparison_.discrepancies.back().auxiliary = true;
    }
  }

  void require_native() {
    const Phase phase = outcome_.forward == Execution::Fallback ? Phase::Forward : Phase::Backward;
    if (phase == Phase::Forward || outcome_.backward == Execution::Fallback) {
      add({Kind::Fallback, "", phase},
          fmt::format("{} falls back, but the profile requires it to be native", name_of(phase)));
    }
  }

  /// False if the result is missing or its metadata is wrong.
  bool compare_result(const OracleTensor& reference) {
    const ResultName& name = reference.name;
    const Result* result = outcome_.find(name);
    if (result != nullptr) {
      const auto form =
          reference.may_be_dense ? SparseGradient::Dense : capabilities_.sparse_gradient;
      Metadata metadata = metadata_of(*result, form);
      // Autograd adds a dense gradient to a subclass in place, which leaves it a subclass.
      if (metadata.form == Form::Subclass && !reference.sparse &&
          !prepared_.test_case().steps.empty())
        metadata.form = Form::Dense;
      const std::string mismatch =
          compare_metadata(metadata, metadata_of(reference), {.access = access_});
      if (!mismatch.empty()) {
        add(result->fills_skipped_row ? symptom_of_values(name) : symptom_of_metadata(name),
            fmt::format("{} {}", label_of(name), mismatch), std::nullopt,
            fingerprint_of_metadata(*result, reference));
        return false;
      }
    }
    const std::vector<double>* actual = values_in(outcome_, prepared_, name);
    if (result == nullptr && actual == nullptr) {
      // Autograd takes a missing gradient for zero.
      if (name.role == Role::Gradient &&
          std::ranges::count(reference.values, 0) == std::ssize(reference.values)) {
        return true;
      }
      add(symptom_of_values(name), label_of(name) + " is None", name);
      return false;
    }
    if (access_ == ValueAccess::ShapesOnly) return true;
    if (const WrongValues wrong = compare_values(*actual, reference); !wrong.empty()) {
      const std::size_t count = wrong.elements.size() + wrong.tie_groups.size();
      add(symptom_of_values(name),
          prepared_.is_private() ? fmt::format("{} is wrong in {} of {}", label_of(name), count,
                                               counted(std::ssize(*actual), "element"))
                                 : wrong_values_text(*actual, reference, wrong),
          name, fingerprint_of_values(*actual, reference, wrong));
    }
    comparison_.unspecified |= name.role != Role::StorageAfter && reference.has_unspecified();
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
    if (find_mode(failure, each.symptom) == nullptr)
      failure.push_back({each.symptom, each.fingerprint});
  }
  return failure;
}

bool is_refusal(const Outcome& outcome, const Capabilities& capabilities) {
  const bool raised = outcome.status == Status::Raised && outcome.phase != Phase::Setup;
  return (raised || (outcome.aborted && capabilities.aborts_on_invalid)) &&
         !is_memory_fault(outcome);
}

bool fails_with_float32_sums(const PreparedCase& prepared, const Outcome& outcome,
                             Capabilities capabilities, ValueAccess access) {
  const auto is_open = [](const OracleTensor& result) {
    return byte_size(result.dtype) == 2 && result.has_unspecified();
  };
  if (std::ranges::none_of(prepared.oracle(capabilities.accumulator).results, is_open)) {
    return false;
  }
  capabilities.accumulator = Accumulator::Float32;
  return !compare(prepared, outcome, capabilities, access).discrepancies.empty();
}

std::optional<OracleTensor> reference_for(const PreparedCase& prepared, const OracleResult& oracle,
                                          const ResultName& name) {
  if (const OracleTensor* result = oracle.find(name)) return *result;
  const Tensor* tensor = prepared.test_case().tensor(name.tensor);
  if (tensor == nullptr || !name.is_input()) return std::nullopt;
  const bool huge = table_with_skipped_rows(prepared.test_case()) != nullptr;
  const bool is_table = name.tensor == prepared.test_case().signature->skips_rows_of;
  const Case sent = with_shifted_indices(is_table ? prepared.as_judged() : prepared.test_case());
  const Tensor real = tensor_after_steps(sent, name.tensor)->as_real();
  OracleTensor original{name, tensor->dtype(), real.shape(), real.values()};
  // A huge table comes back as its rows that are not zero, which loses the sign of the others.
  original.copied = !huge;
  if (name.role == Role::StorageAfter) {
    // Only the gaps: the elements are judged as the tensor.
    original.values = real.storage();
    original.shape = {std::ssize(original.values)};
    if (is_complex(original.dtype)) original.shape = {original.shape[0] / 2, 2};
    original.tolerance.resize(original.values.size());
    for_each_position(real.shape(), real.view(),
                      [&](auto /*flat*/, auto at) { original.tolerance[at] = kUnspecified; });
  }
  return original;
}

const std::vector<double>* values_in(const Outcome& outcome, const PreparedCase& prepared,
                                     const ResultName& name) {
  if (const Result* result = outcome.find(name)) return result->values ? &*result->values : nullptr;
  if (name.role != Role::InputAfter || outcome.status != Status::Completed) return nullptr;
  const Tensor* tensor = tensor_after_steps(prepared.as_judged(), name.tensor);
  return tensor != nullptr && !is_complex(tensor->dtype()) ? &tensor->values() : nullptr;
}

std::string error_behind(const Discrepancy& discrepancy, const Outcome& outcome) {
  if (discrepancy.symptom.kind != Kind::UnexpectedError) return "";
  return discrepancy.result ? outcome.find(*discrepancy.result)->defect : outcome.message;
}

std::string outcome_words(const Outcome& outcome) {
  if (outcome.status == Status::Completed) return "returns";
  if (outcome.died() || outcome.unavailable) return printable(outcome.message);
  const std::string where =
      outcome.phase == Phase::Setup     ? "while its arguments are copied to the device"
      : outcome.stage == Stage::Prepare ? "in prepare"
      : outcome.stage == Stage::Fetch
          ? fmt::format("while a result is fetched after {}", name_of(outcome.phase))
          : fmt::format("in {}", name_of(outcome.phase));
  return fmt::format("raises {}: {}", where, error_headline(outcome.message));
}

}  // namespace bagcheck
