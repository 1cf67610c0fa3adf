#include "query/condition_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace bagcheck {
namespace {

std::vector<std::string_view> values_where(const Term& term, bool allowed) {
  const Names names = term.feature->values;
  std::vector<std::string_view> values;
  for (std::int64_t value = 0; value < std::ssize(names); ++value) {
    if (term.allows(value) == allowed) values.push_back(names[value]);
  }
  return values;
}

/// "rows>8", with `gap` around the relation and `separator` between two bounds.
std::string bounds_text(const Term& term, std::string_view gap, std::string_view separator) {
  const auto clause = [&](std::string_view relation, std::int64_t bound) {
    return fmt::format("{}{}{}{}{}", term.feature->name, gap, relation, gap, bound);
  };
  if (term.least == term.most) return clause("=", term.least);
  if (term.most == kUnbounded && term.least == 0) return clause(">=", 0);
  if (term.most == kUnbounded) return clause(">", term.least - 1);
  if (term.least == 0) return clause("<", term.most + 1);
  return clause(">", term.least - 1).append(separator) + clause("<", term.most + 1);
}

std::string term_filter(const Term& term) {
  const FeatureSpec& spec = *term.feature;
  if (spec.is_count()) return bounds_text(term, "", ",");
  const auto allowed = values_where(term, true);
  const auto excluded = values_where(term, false);
  if (excluded.size() == 1 &&
      (excluded[0] == "false" || (spec.is_optional() && excluded[0] == "none"))) {
    return std::string(spec.name);
  }
  if (!excluded.empty() && excluded.size() < allowed.size()) {
    return fmt::format("{}!={}", spec.name, fmt::join(excluded, "|"));
  }
  return fmt::format("{}={}", spec.name, fmt::join(allowed, "|"));
}

std::string term_words(const Term& term) {
  const FeatureSpec& spec = *term.feature;
  for (const std::size_t value : {0, 1}) {
    if (!spec.phrases.at(value).empty() && term == Term::equal(spec, value)) {
      return std::string(spec.phrases.at(value));
    }
  }
  if (spec.is_count()) return bounds_text(term, " ", " and ");
  if (spec.type == FeatureType::Flag) {
    return fmt::format("{} is {}", spec.name, term.allows(1) ? "on" : "off");
  }

  const auto allowed = values_where(term, true);
  const auto excluded = values_where(term, false);
  if (term.feature == feature::kInvalid && !term.allows(0)) {
    return fmt::format("the input is invalid ({})", fmt::join(allowed, ", "));
  }
  if (spec.is_optional() && excluded.size() == 1 && excluded[0] == "none")
    return fmt::format("{} is set", spec.name);
  if (spec.is_optional() && allowed.size() == 1 && allowed[0] == "none") {
    return fmt::format("{} is not set", spec.name);
  }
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
