#include "golden/grouping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace bagcheck::golden {

Condition distinguishing_terms(const Condition& common, std::span<const Features> agreeing) {
  constexpr std::size_t kMostTerms = 3;
  std::vector<Features> left(agreeing.begin(), agreeing.end());
  const auto excluded_by = [&](const Term& term) {
    return std::ranges::count_if(
        left, [&](const Features& features) { return !term.allows(features[term.feature]); });
  };
  Condition chosen;
  while (!common.terms().empty() && chosen.terms().size() < kMostTerms) {
    const Term best = std::ranges::max(common.terms(), {}, excluded_by);
    if (excluded_by(best) == 0) break;
    chosen.require(best);
    std::erase_if(left, [&](const Features& features) { return !chosen.matches(features); });
  }
  return chosen.terms().empty() ? common : chosen;
}

std::string first_few(std::span<const std::string> ids) {
  const std::size_t named = std::min<std::size_t>(ids.size(), 3);
  std::string text;
  for (const std::string& id : ids.first(named)) {
    text += (text.empty() ? "" : ", ") + shortened(id, 80);
  }
  return named == ids.size() ? text : fmt::format("{} and {} more", text, ids.size() - named);
}

}  // namespace bagcheck::golden
