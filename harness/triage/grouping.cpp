#include "triage/grouping.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <set>

#include "core/memory_fault.hpp"
#include "query/condition_text.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

/// Without numbers, which are the case's own.
std::set<std::string> words_of(std::string_view error) {
  std::set<std::string> words;
  boost::split(words, shortened(error, 400), !boost::is_alpha());
  words.erase("");
  return words;
}

/// A kernel that ignores one kind of strides usually ignores them all.
Term with_any_strides(Term term) {
  if (term.feature->values.data() != names_of<Layout>().data()) return term;
  std::uint64_t strided = 0;
  for (const Layout layout :
       {Layout::Strided, Layout::Gapped, Layout::Transposed, Layout::Broadcast}) {
    strided |= Term::equal(term.feature, layout).allowed;
  }
  if ((term.allowed & strided) != 0) term.allowed |= strided;
  return term;
}

bool reaches(const Finding& finding, const Finding& other) {
  Condition cause = terms_of_cause(finding.scope, finding.symptom);
  const Features& features = other.features;
  // What a call has written in place, such as a rescaled row, uses every bit.
  if (writes_in_place(other.example)) cause.drop(feature::kWideValues);
  return std::ranges::all_of(cause.terms(), [&](const Term& term) {
    return with_any_strides(term).allows(features[term.feature]);
  });
}

/// Whether `part` is one more way in which the cause of `whole` shows.
bool has_cause_of(const Finding& whole, const Finding& part) {
  if (whole.op() != part.op() || whole.expected != part.expected ||
      whole.expectation != part.expectation) {
    return false;
  }
  if (whole.id == part.id) return whole.is_intermittent() == part.is_intermittent();
  if (part.expected || whole.changed || part.changed || whole.fix != part.fix) return false;
  // Whether a stray access shows depends on sizes and alignments in ways that no trigger captures.
  if (whole.symptom.kind == Kind::MemoryError && part.symptom.kind == Kind::MemoryError &&
      !frame_in(whole.detail).empty() && frame_in(whole.detail) == frame_in(part.detail)) {
    return true;
  }
  if (whole.symptom == part.symptom) {
    return reaches(whole, part) && whole.example.after.empty() == part.example.after.empty() &&
           errors_alike(whole.evidence.error, part.evidence.error);
  }
  // The earlier call behind a failure is not always found.
  if (whole.is_intermittent() || part.is_intermittent()) {
    return whole.is_intermittent() && part.is_intermittent() &&
           whole.symptom.site() == part.symptom.site();
  }
  // One mistake, as in rescaling a row, spoils several results under the same conditions.
  return whole.symptom.is_about_values() && part.symptom.is_about_values() &&
         reaches(whole, part) && reaches(part, whole);
}

std::int64_t differentiable_arguments(const Case& test_case) {
  return std::ranges::count_if(test_case.signature->parameters, [&](const Parameter& parameter) {
    return parameter.differentiable && test_case.gives(parameter.name);
  });
}

/// Of the findings with one cause, the one that sorts first is reported.
auto simplicity_of(const Finding& finding) {
  const Condition cause = without_implied_terms(terms_of_cause(finding.trigger, finding.symptom));
  const auto needs = std::ranges::count_if(
      cause.terms(), [](const Term& term) { return !term.allows(term.feature->plain); });
  return std::tuple(finding.symptom.kind == Kind::Flaky, writes_in_place(finding.example), needs,
                    finding.symptom.kind, differentiable_arguments(finding.example),
                    element_count(finding.example), finding.id, key_of(finding.example));
}

}  // namespace

bool errors_alike(std::string_view one, std::string_view other) {
  if (one == other) return true;
  const std::set<std::string> left = words_of(one);
  const std::set<std::string> right = words_of(other);
  const auto shared =
      std::ranges::count_if(left, [&](const auto& word) { return right.contains(word); });
  return 3 * shared >= 2 * std::min(std::ssize(left), std::ssize(right));
}

Condition terms_of_cause(const Condition& condition, const Symptom& symptom) {
  Condition cause = causal_terms(condition);
  if (symptom.kind != Kind::WrongGradient && symptom.phase != Phase::Backward) return cause;
  for (const Term& term : condition.terms()) {
    const bool needed = term.feature == feature::kBackward || !term.feature->gradient_of.empty();
    if (needed && term.allows(1)) cause.drop(term.feature);
    for (const FeatureSpec* implied : term.feature->implies) {
      if (needed && implied != nullptr && !term.allows(0)) cause.drop(*implied);
    }
  }
  return cause;
}

void fold_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, simplicity_of);
  // All pairs are compared before any is joined, because joining widens a scope.
  std::vector<std::size_t> cause(findings.size());
  for (std::size_t later = 0; later < findings.size(); ++later) {
    cause[later] = later;
    for (std::size_t earlier = 0; earlier < later && cause[later] == later; ++earlier) {
      if (has_cause_of(findings[earlier], findings[later]) ||
          has_cause_of(findings[later], findings[earlier])) {
        cause[later] = cause[earlier];
      }
    }
  }
  for (std::size_t part = findings.size(); part-- > 0;) {
    if (cause[part] == part) continue;
    Finding& whole = findings[cause[part]];
    whole.absorb(findings[part]);
    if (findings[part].is_new.value_or(false)) whole.is_new = true;
    findings.erase(findings.begin() + static_cast<std::ptrdiff_t>(part));
  }
}

}  // namespace bagcheck
