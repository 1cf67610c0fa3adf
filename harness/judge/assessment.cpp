#include "judge/assessment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "core/memory_fault.hpp"

namespace bagcheck {
namespace {

struct Explanation {
  const Expectation* expectation = nullptr;
  const Expectation* contradicted = nullptr;
};

Explanation explanation_in(const std::vector<Expectation>& expectations, const JudgingRules& rules,
                           const PreparedCase& prepared, const Failure& failure,
                           const Discrepancy& discrepancy) {
  const FailureMode& mode = *find_mode(failure, discrepancy.symptom);
  const bool intermittent = mode.is_flaky() || !prepared.prelude().empty();
  Explanation found;
  const Expectation* drafted = nullptr;
  for (const Expectation& expectation : expectations) {
    if (!rules.concerns(expectation, prepared)) continue;
    if (intermittent && expectation.explains(prepared.features(), mode.symptom.as_flaky()))
      return {&expectation};
    if (!expectation.explains(prepared.features(), mode.symptom, discrepancy.step())) continue;
    const Change change =
        expectation.seen.change_of(prepared.test_case(), prepared.key(), failure, mode);
    if (change == Change::None) return {&expectation};
    const Expectation*& first = expectation.seen.empty()     ? found.expectation
                                : change == Change::NeverRan ? drafted
                                                             : found.contradicted;
    if (first == nullptr) first = &expectation;
  }
  // What one draft has seen of a case outweighs the condition of another.
  if (found.expectation == nullptr && found.contradicted == nullptr) found.expectation = drafted;
  return found;
}

bool same_values(const PreparedCase& prepared, const ResultName& name, const Outcome& ours,
                 const Outcome& theirs) {
  const std::vector<double>* left = values_in(ours, prepared, name);
  const std::vector<double>* right = values_in(theirs, prepared, name);
  if (left == nullptr || right == nullptr || left->size() != right->size()) return left == right;
  const OracleTensor* right_values = prepared.oracle(Accumulator::Own).find(name);
  for (std::size_t flat = 0; flat < left->size(); ++flat) {
    const double tolerance = right_values != nullptr ? 2 * right_values->tolerance_at(flat) : 0;
    if (!within((*left)[flat], (*right)[flat], tolerance)) return false;
  }
  return true;
}

bool has_strided_argument(const Case& test_case) {
  return std::ranges::any_of(test_case.arguments, [](const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    return tensor != nullptr && tensor->layout() > Layout::Offset;
  });
}

bool deviates_alike(const PreparedCase& prepared, const Discrepancy& ours, const Outcome& outcome,
                    const Outcome& reference) {
  const Comparison theirs = compare(prepared.on_cpu(), reference, {});
  // A fallback strays beside its copy of an input, so the tensors may differ.
  if (ours.symptom.kind == Kind::MemoryError) {
    return std::ranges::any_of(theirs.discrepancies, [&](const Discrepancy& each) {
      return each.symptom.kind == Kind::MemoryError &&
             frame_in(each.detail) == frame_in(ours.detail);
    });
  }
  const auto same = std::ranges::find(theirs.discrepancies, ours.symptom, &Discrepancy::symptom);
  if (same == theirs.discrepancies.end()) return false;
  if (ours.symptom.kind == Kind::WrongShape) return ours.detail == same->detail;
  return !ours.result || same_values(prepared, *ours.result, outcome, reference);
}

/// Whether a failure that a known bug of the CPU describes is that bug.
bool is_inherited(const Expectation& expectation, const PreparedCase& prepared,
                  const Discrepancy& ours, const Outcome& outcome,
                  const ReferenceSource& reference) {
  // What corrupts memory need not do the same thing twice.
  if (expectation.is_hazard() || expectation.in_frontend) return true;
  // A fallback makes contiguous copies. They may reach an error in a fast path that the reference
  // passes by, or get past a refusal of strides.
  const bool may_be_copied = has_strided_argument(prepared.test_case());
  if (may_be_copied && ours.symptom.kind == Kind::UnexpectedError) return true;
  const Outcome* cpu = reference();
  if (cpu == nullptr) return false;
  const bool rightly_refused = cpu->status == Status::Raised &&
                               prepared.validity().requirement == Requirement::ComputeOrRefuse;
  return (may_be_copied && rightly_refused) || deviates_alike(prepared, ours, outcome, *cpu);
}

/// Drops what is no fault of an optional capability.
void excuse_optional(const PreparedCase& prepared, Support support, Comparison& comparison,
                     std::vector<std::string>& notices) {
  std::erase_if(comparison.discrepancies, [&](const Discrepancy& each) {
    if (each.auxiliary) {
      notices.push_back(fmt::format(
          "an auxiliary output of {} has another shape or dtype than under FakeTensorMode, which "
          "misleads torch.compile; claim the call to make that a finding",
          prepared.test_case().call));
    }
    return each.auxiliary || each.symptom.kind == Kind::Fallback ||
           (support == Support::Missing && each.symptom.kind == Kind::UnexpectedError);
  });
}

bool is_less_contiguous(const Outcome& outcome, const ReferenceSource& reference) {
  if (outcome.contiguous) return false;
  const Outcome* cpu = reference();
  return cpu != nullptr && cpu->status == Status::Completed && cpu->contiguous;
}

}  // namespace

bool JudgingRules::concerns(const Expectation& expectation, const PreparedCase& prepared) const {
  const bool in_python = prepared.call().python != protocol::PythonUse::None;
  return !expectation.runner || expectation.runner == (in_python ? RunnerKind::Python : runner);
}

const Expectation* JudgingRules::hazard_of(const PreparedCase& prepared) const {
  for (const auto* list : {&expectations, &cpu_deviations}) {
    for (const Expectation& expectation : *list) {
      const PreparedCase& matched = list == &expectations ? prepared : prepared.on_cpu();
      if (!expectation.is_hazard() || !expectation.when.matches(matched.features())) continue;
      if (concerns(expectation, prepared) && !expectation.seen.passed.contains(prepared.key()))
        return &expectation;
    }
  }
  return nullptr;
}

const Discrepancy* Assessment::find(const Symptom& symptom) const {
  const auto found = std::ranges::find(discrepancies, symptom, &Discrepancy::symptom);
  return found == discrepancies.end() ? nullptr : &*found;
}

Assessment assess(const PreparedCase& prepared, const Outcome& outcome, const JudgingRules& rules,
                  const ReferenceSource& reference, Support support, const Failure* settled) {
  if (outcome.unavailable) return {.grade = Grade::Unsupported, .notices = {outcome.message}};
  Comparison comparison = compare(prepared, outcome, rules.capabilities, rules.access);
  Assessment right{comparison.unspecified ? Grade::Unspecified : Grade::Passed};
  if (support != Support::Required) excuse_optional(prepared, support, comparison, right.notices);
  if (support == Support::Missing || !outcome.called) right.grade = Grade::Unsupported;
  if (comparison.discrepancies.empty()) {
    // A transform's own output is often a view.
    if (prepared.test_case().transform == Transform::None &&
        is_less_contiguous(outcome, reference)) {
      right.notices.push_back(fmt::format(
          "the output of {} is not always contiguous where the CPU's is, so a view of it may fail",
          prepared.test_case().signature->name));
    }
    if (std::ranges::count(outcome.breaches, BreachKind::FrozenView, &Breach::kind) > 0) {
      right.notices.push_back(
          fmt::format("the output of {} can be a view that an autograd.Function has made, so "
                      "`output += x` would raise",
                      prepared.test_case().signature->name));
    }
    if (outcome.status == Status::Raised && prepared.validity().has_results()) {
      right.failure = settled != nullptr
                          ? *settled
                          : Failure{{symptom_of_status(outcome.status, outcome.phase)}};
    }
    return right;
  }
  const Failure failure = settled != nullptr ? *settled : failure_of(comparison.discrepancies);
  std::ranges::stable_partition(comparison.discrepancies, [&](const Discrepancy& each) {
    return !find_mode(failure, each.symptom)->is_flaky();
  });
  if (rules.strict) {
    return {.grade = Grade::Failed,
            .discrepancies = std::move(comparison.discrepancies),
            .failure = failure};
  }

  Assessment expected{.grade = Grade::Expected, .failure = failure};
  Assessment failed{.grade = Grade::Failed, .failure = failure};
  for (Discrepancy& discrepancy : comparison.discrepancies) {
    const auto [own, contradicted] =
        explanation_in(rules.expectations, rules, prepared, failure, discrepancy);
    const Expectation* expectation =
        own != nullptr
            ? own
            : explanation_in(rules.cpu_deviations, rules, prepared.on_cpu(), failure, discrepancy)
                  .expectation;
    if (own == nullptr && expectation != nullptr &&
        !is_inherited(*expectation, prepared, discrepancy, outcome, reference)) {
      expectation = nullptr;
    }
    if (expectation != nullptr && expected.expectation == nullptr) {
      expected.expectation = expectation;
      expected.inherited = own == nullptr;
    }
    if (expectation == nullptr && failed.discrepancies.empty()) failed.contradicted = contradicted;
    (expectation != nullptr ? expected : failed).discrepancies.push_back(std::move(discrepancy));
  }
  return failed.discrepancies.empty() ? expected : failed;
}

}  // namespace bagcheck
