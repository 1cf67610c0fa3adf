#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <optional>
#include "query/common_features.hpp"

namespace bagcheck {

inline constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

/// What one feature may be. A case that lacks the feature never matches.
struct Term {
  Feature feature;
  /// For a flag or a choice, one bit for each allowed value.
  std::uint64_t allowed = 0;
  /// For a count.
  std::int64_t least = 0;
  std::int64_t most = kUnbounded;

  template <typename Value>
  static Term equal(Feature feature, Value value) {
    const auto number = static_cast<std::int64_t>(value);
    if (feature->is_count()) return {feature, 0, number, number};
    return {feature, std::uint64_t{1} << number};
  }
  /// The term that every value of the feature meets.
  static Term any(Feature feature);

  bool allows(std::int64_t value) const;
  bool operator==(const Term&) const = default;
};

/// A conjunction of terms; without any it matches every case.
class Condition {
 public:
  Condition() = default;
  Condition(std::initializer_list<Term> terms);

  /// In the order of the features.
  const std::vector<Term>& terms() const { return terms_; }
  const Term* find(Feature feature) const;

  /// Narrows the condition by the term.
  void require(const Term& term);
  void drop(Feature feature);
  /// Widens it as little as possible, so that it matches these features or that condition too.
  void cover(const Features& features);
  void cover(const Condition& other);

  /// A prepared lookup matches as a whole, or by one of its calls. With `step`, that must be the
  /// one.
  bool matches(const Features& features, std::optional<std::size_t> step = std::nullopt) const;
  /// False if a term allows no value.
  bool is_possible() const;
  /// True if each of `other`'s terms is at least as wide as one here.
  bool implies(const Condition& other) const;

  bool operator==(const Condition&) const = default;

 private:
  std::vector<Term> terms_;
};

/// Matches the cases that both match.
Condition both(Condition one, const Condition& other);

/// For display: drops terms such as "backward runs" beside "weight requires grad".
Condition without_implied_terms(const Condition& condition);

bool any_matches(std::span<const Condition> conditions, const Features& features);

}  // namespace bagcheck
