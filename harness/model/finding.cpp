#include "model/finding.hpp"

#include <fmt/format.h>

#include "model/condition_text.hpp"

namespace bagcheck {
namespace {

/// Without what the operator and the symptom say already.
Condition essentials(const Condition& condition, const Symptom& symptom) {
  Condition shown = without_implied_terms(condition);
  shown.drop(Feature::Op);
  if (symptom.kind == Kind::WrongGradient || symptom.phase == Phase::Backward) {
    shown.drop(Feature::Backward);
  }
  if (symptom.kind == Kind::WrongGradient) {
    shown.drop(symptom.tensor == "weight" ? Feature::WeightGrad : Feature::PerSampleWeightsGrad);
  }
  return shown;
}

}  // namespace

std::string finding_id(std::string_view op, const Symptom& symptom, const Condition& trigger) {
  const std::string site = symptom.site();
  return fmt::format("{}/{}/{}/{}", op, name_of(symptom.kind), site.empty() ? "-" : site,
                     filter_text(essentials(trigger, symptom)));
}

void Finding::absorb(const Finding& other) {
  count += other.count;
  not_run += other.not_run;
  scope.cover(other.scope);
  also.insert(other.also.begin(), other.also.end());
  named_cases.insert(other.named_cases.begin(), other.named_cases.end());
}

std::string Finding::summary() const {
  const std::string site = symptom.phase                       ? " in " + symptom.site()
                           : symptom.tensor.empty()            ? ""
                           : symptom.kind == Kind::WrongOutput ? ""
                                                               : " of " + symptom.tensor;
  const Condition shown = essentials(scope, symptom);
  const bool unconditional = shown.terms().empty();
  const std::string when = !unconditional                ? " " + condition_words(shown)
                           : symptom.kind == Kind::Flaky ? ""
                                                         : " even in the plainest case";
  return fmt::format("{}: {}{}{}{}", op(), name_of(symptom.kind), site, when,
                     example.after.empty() ? "" : ", after an earlier call");
}

}  // namespace bagcheck
