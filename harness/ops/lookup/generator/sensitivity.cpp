#include "ops/lookup/generator/sensitivity.hpp"

#include <algorithm>

#include "ops/lookup/features.hpp"
#include "ops/lookup/oracle/oracle.hpp"

namespace bagcheck::lookup {
namespace {

bool has_size(const Features& features, const LargeAxis& large) {
  // A bag of padding or a whole shape may take a few away.
  return features[feature_of(large.axis)] >= large.size - 16;
}

/// The choices that the generators cannot always honour.
bool has_choices(const Features& features, const Recipe& recipe) {
  constexpr std::array<Feature, 4> kFeatureOfEmptyBag = {
      feature::kEmptyBag, feature::kEmptyFirstBag, feature::kEmptyMiddleBag,
      feature::kEmptyLastBag};
  const bool special = recipe.values == Values::Poisoned || recipe.values == Values::NonFinite;
  return std::ranges::all_of(
             kLayoutFeatures,
             [&](Feature each) { return features.is(each, recipe.layout(each)); }) &&
         features.has(kFeatureOfEmptyBag.at(static_cast<std::size_t>(recipe.empty_bag))) ==
             (recipe.empty_bag != EmptyBag::None) &&
         (!recipe.large_axis || has_size(features, *recipe.large_axis)) &&
         (!recipe.padding_only_bag || features.has(feature::kPaddingOnlyBag)) &&
         (!special || features.has(feature::kNonFiniteValues)) &&
         (recipe.values != Values::SignedZeros || features.has(feature::kNegativeZero));
}

/// Repeated and distinct rows for the modes and the scaling to act on, and padding in use.
bool indices_exercise_options(const Lookup& lookup, const Features& features) {
  if (lookup.input.count() <= 1 || lookup.input.layout() == Layout::Broadcast) return true;
  std::vector<double> rows = lookup.input.values();
  std::erase(rows, static_cast<double>(lookup.padding_row().value_or(-1)));
  std::ranges::sort(rows);
  return std::ranges::adjacent_find(rows) != rows.end() && rows.front() != rows.back() &&
         (!lookup.padding_idx || features.has(feature::kPaddingUsed)) &&
         (!lookup.bagged() || features[feature::kBagLength] > 1);
}

bool would_show_error(const Lookup& lookup, const OracleTensor& result) {
  if (result.has_unspecified()) return false;
  // A scalar or broadcast index may be all padding, and then every result is zero.
  const bool may_be_zero = lookup.input.count() <= 1 || lookup.columns() == 0 ||
                           (lookup.padding_idx && lookup.input.layout() == Layout::Broadcast);
  if (may_be_zero) return true;
  if (result.name.role == Role::InputAfter) return !result.tolerance.empty();
  for (std::size_t flat = 0; flat < result.values.size(); ++flat) {
    if (!(std::abs(result.values[flat]) <= 2 * result.tolerance_at(flat))) return true;
  }
  return false;
}

}  // namespace

bool is_sensitive(const Lookup& lookup, const Recipe& recipe) {
  const Features features = features_of(lookup);
  return has_choices(features, recipe) && indices_exercise_options(lookup, features) &&
         std::ranges::all_of(
             oracle_results(lookup, Accumulator::Own),
             [&](const OracleTensor& result) { return would_show_error(lookup, result); });
}

}  // namespace bagcheck::lookup
