#include "query/condition_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "core/case.hpp"

namespace bagcheck {
namespace {

std::vector<std::string_view> values_where(const Term& term, bool allowed) {
  const Names names = spec_of(term.feature).values;
  std::vector<std::string_view> values;
  for (std::int64_t value = 0; value < std::ssize(names); ++value) {
    if (term.allows(value) == allowed) values.push_back(names[value]);
  }
  return values;
}

/// "rows>8", with `gap` around the relation and `separator` between two bounds.
std::string bounds_text(const Term& term, std::string_view gap, std::string_view separator) {
  const auto clause = [&](std::string_view relation, std::int64_t bound) {
    return fmt::format("{}{}{}{}{}", spec_of(term.feature).name, gap, relation, gap, bound);
  };
  if (term.least == term.most) return clause("=", term.least);
  if (term.most == kUnbounded && term.least == 0) return clause(">=", 0);
  if (term.most == kUnbounded) return clause(">", term.least - 1);
  if (term.least == 0) return clause("<", term.most + 1);
  return clause(">", term.least - 1).append(separator) + clause("<", term.most + 1);
}

std::string term_filter(const Term& term) {
  const FeatureSpec& spec = spec_of(term.feature);
  if (spec.type == FeatureType::Count) return bounds_text(term, "", ",");
  const auto allowed = values_where(term, true);
  const auto excluded = values_where(term, false);
  if (excluded.size() == 1 && (excluded[0] == "false" || excluded[0] == "none")) {
    return std::string(spec.name);
  }
  if (!excluded.empty() && excluded.size() < allowed.size()) {
    return fmt::format("{}!={}", spec.name, fmt::join(excluded, "|"));
  }
  return fmt::format("{}={}", spec.name, fmt::join(allowed, "|"));
}

std::string flag_words(Feature feature, bool on) {
  using enum Feature;
  static const std::map<Feature, std::pair<std::string_view, std::string_view>> phrases = {
      {PaddingUsed, {"the padding row is looked up", "the padding row is not looked up"}},
      {PaddingOnlyBag, {"a bag holds only padding", "no bag holds only padding"}},
      {PerSampleWeights, {"per_sample_weights is given", "there are no per_sample_weights"}},
      {MaxNorm, {"max_norm is set", "max_norm is not set"}},
      {WideMaxNorm, {"max_norm does not fit a float32", "max_norm fits a float32"}},
      {Backward, {"backward runs", "backward does not run"}},
      {WeightGrad, {"weight requires grad", "weight does not require grad"}},
      {PerSampleWeightsGrad,
       {"per_sample_weights requires grad", "per_sample_weights does not require grad"}},
      {EmptyBag, {"a bag is empty", "no bag is empty"}},
      {EmptyFirstBag, {"the first bag is empty", "the first bag is not empty"}},
      {EmptyMiddleBag, {"a middle bag is empty", "no middle bag is empty"}},
      {EmptyLastBag, {"the last bag is empty", "the last bag is not empty"}},
      {NegativeValues, {"a value is negative", "no value is negative"}},
      {WideValues, {"a value needs the dtype's precision or range", "all values are short"}},
      {NonFiniteValues, {"a value is NaN or infinite", "all values are finite"}},
      {NegativeZero, {"a value is -0", "no value is -0"}},
      {TiedMax, {"rows tie for a maximum", "no rows tie for a maximum"}}};
  const auto phrase = phrases.find(feature);
  if (phrase != phrases.end()) {
    return std::string(on ? phrase->second.first : phrase->second.second);
  }
  return fmt::format("{} is {}", spec_of(feature).name, on ? "on" : "off");
}

std::string term_words(const Term& term) {
  const FeatureSpec& spec = spec_of(term.feature);
  if (term == Term::equal(Feature::InputRank, 0)) return "the index is a scalar (0-d)";
  if (term == Term::equal(Feature::Autograd, Autograd::Twice)) return "backward runs twice";
  if (spec.type == FeatureType::Count) return bounds_text(term, " ", " and ");
  if (spec.type == FeatureType::Flag) return flag_words(term.feature, term.allows(1));
  const auto allowed = values_where(term, true);
  const auto excluded = values_where(term, false);
  if (term.feature == Feature::Invalid && !term.allows(0)) {
    return fmt::format("the input is invalid ({})", fmt::join(allowed, ", "));
  }
  if (excluded.size() == 1 && excluded[0] == "none") return fmt::format("{} is set", spec.name);
  if (allowed.size() == 1 && allowed[0] == "none") return fmt::format("{} is not set", spec.name);
  if (!excluded.empty() && excluded.size() + 1 < allowed.size()) {
    return fmt::format("{} is not {}", spec.name, fmt::join(excluded, " or "));
  }
  return fmt::format("{} is {}", spec.name, fmt::join(allowed, " or "));
}

}  // namespace

std::string filter_text(const Condition& condition) {
  std::vector<std::string> clauses;
  for (const Term& term : condition.terms()) clauses.push_back(term_filter(term));
  return clauses.empty() ? "always" : fmt::format("{}", fmt::join(clauses, ","));
}

std::string condition_words(const Condition& condition) {
  std::vector<std::string> clauses;
  for (const Term& term : condition.terms()) clauses.push_back(term_words(term));
  if (clauses.empty()) return "always";
  if (clauses.size() == 1) return "when " + clauses.front();
  return fmt::format("when {} and {}", fmt::join(clauses.begin(), clauses.end() - 1, ", "),
                     clauses.back());
}

}  // namespace bagcheck
