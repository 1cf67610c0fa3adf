#include "results/finding.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "query/condition_text.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// Without the terms that the operator and the symptom imply.
Condition displayed_terms(const Condition& condition, const Symptom& symptom) {
  Condition shown = without_implied_terms(condition);
  shown.drop(feature::kOp);
  if (symptom.kind == Kind::Nondeterministic) shown.drop(feature::kDeterministic);
  if (symptom.kind == Kind::WrongGradient || symptom.phase == Phase::Backward) {
    shown.drop(feature::kBackward);
  }
  for (const Term& term : condition.terms()) {
    if (symptom.kind == Kind::WrongGradient && term.feature->gradient_of == symptom.tensor)
      shown.drop(term.feature);
  }
  return shown;
}

}  // namespace

Condition causal_terms(const Condition& trigger) {
  // A kernel's size thresholds are at least a vector or a tile wide. A smaller minimum size only
  // makes the fault visible, and is not its cause.
  constexpr std::int64_t kSmallestThreshold = 5;
  Condition causal;
  for (const Term& term : trigger.terms()) {
    const bool is_size = term.feature->type == FeatureType::Size;
    if (is_size && term.least < kSmallestThreshold && term.most == kUnbounded) continue;
    causal.require(term);
  }
  return causal;
}

std::string finding_id(std::string_view op, const Symptom& symptom, const Condition& trigger) {
  const std::string site = symptom.site();
  return fmt::format("{}/{}/{}/{}", op, name_of(symptom.kind), site.empty() ? "-" : site,
                     filter_text(displayed_terms(causal_terms(trigger), symptom)));
}

std::string repro_command(const Finding& finding, const std::vector<std::string>& selector,
                          bool strict) {
  // The case itself, so that the command works on a machine that has no copy of the report.
  constexpr std::size_t kLongestArgument = 100'000;
  const std::string text = compact_json(case_to_json(finding.example));
  std::string command = "bagcheck repro ";
  command += text.size() <= kLongestArgument ? shell_word(text)
                                             : "REPORT.json --finding " + shell_word(finding.id);
  command += " " + shell_words(selector);
  if (finding.symptom.kind == Kind::Flaky || finding.symptom.kind == Kind::Nondeterministic) {
    command += " --repeat 1000";
  }
  if (strict || finding.expected) command += " --strict";
  return command;
}

void Finding::mark_changed() {
  changed = true;
  id = finding_id(op(), symptom, trigger) + "+changed";
}

void Finding::mark_flaky() {
  detail = fmt::format("{} that does not always repeat: {}", name_of(symptom.kind), detail);
  also = {symptom.kind};
  symptom = symptom.as_flaky();
  id = finding_id(op(), symptom, trigger);
}

void Finding::sum_up_repeats() {
  std::set<Symptom> varying;
  by_chance |= is_intermittent();
  for (const auto& [key, failure] : failures) {
    for (const FailureMode& mode : failure) {
      if (mode.repeat == Repeat::OtherValues) varying.insert(mode.symptom);
      by_chance |= mode.is_flaky() && mode.symptom == symptom;
    }
  }
  stable = stable && varying.empty() && !by_chance;
  for (auto& [key, failure] : failures) {
    for (FailureMode& mode : failure) {
      if (varying.contains(mode.symptom)) mode.repeat = std::max(mode.repeat, Repeat::OtherValues);
    }
  }
}

void join_declined(std::vector<Finding>& declined, Finding finding) {
  const auto known = std::ranges::lower_bound(declined, finding.id, {}, &Finding::id);
  if (known == declined.end() || known->id != finding.id) {
    declined.insert(known, std::move(finding));
    return;
  }
  const auto size = [](const Finding& each) {
    return std::pair(!has_work(each.example), element_count(each.example));
  };
  if (size(finding) < size(*known)) std::swap(finding, *known);
  known->count += finding.count;
  known->failures.merge(finding.failures);
}

void Finding::absorb(const Finding& other) {
  failures.insert(other.failures.begin(), other.failures.end());
  stable = stable && other.stable;
  by_chance = by_chance || other.by_chance;
  if (other.symptom != symptom) also.insert(other.symptom.kind);
  count += other.count;
  not_run += other.not_run;
  scope.cover(other.scope);
  also.insert(other.also.begin(), other.also.end());
  named_cases.insert(other.named_cases.begin(), other.named_cases.end());
}

std::string Finding::summary() const {
  const std::string site =
      symptom.phase == Phase::Setup                     ? " in the copy to the device"
      : symptom.phase && evidence.step == Step::Prepare ? " in prepare"
      : symptom.phase && evidence.step == Step::Fetch   ? " in the fetch after " + symptom.site()
      : symptom.phase                                   ? " in " + symptom.site()
      : symptom.tensor.empty()                          ? ""
      : symptom.kind == Kind::WrongOutput               ? ""
      : symptom.kind == Kind::Nondeterministic          ? " result for " + symptom.tensor
      : symptom.kind == Kind::MemoryError               ? " at " + symptom.tensor
      : symptom.kind == Kind::AliasedResult             ? " for " + symptom.tensor
                                                        : " of " + symptom.tensor;
  const Condition shown = displayed_terms(scope, symptom);
  const bool unconditional = shown.terms().empty();
  const std::string when = !unconditional                            ? " " + condition_words(shown)
                           : symptom.kind == Kind::Flaky || slowdown ? ""
                                                                     : " even in the plainest case";
  if (fix) {
    return fmt::format("{}: a fix: {} is right now{}", op(),
                       symptom.tensor.empty() ? "how the call ends" : symptom.tensor,
                       unconditional ? "" : when);
  }
  return fmt::format("{}: {}{}{}{}{}", op(), name_of(symptom.kind), site,
                     changed ? ", beyond the known fault" : "", when,
                     example.after.empty() ? "" : ", after an earlier call");
}

}  // namespace bagcheck
