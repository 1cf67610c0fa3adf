#include "judge/fingerprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "judge/compare.hpp"
#include "support/split_mix.hpp"

namespace bagcheck {
namespace {

/// So that a sum of distances cannot overflow.
constexpr double kLargestDistance = 1e290;

/// Stored fingerprints depend on the weights and the marks, so these never change.
void add_distance(Fingerprint& fingerprint, std::uint64_t position, double distance,
                  double rounding) {
  SplitMix random(position);
  if (std::abs(distance) < kLargestDistance && rounding < kLargestDistance && distance != 0) {
    const double weight = 1 + random.fraction();
    fingerprint.sum += weight * distance;
    // The distance is rounded too.
    fingerprint.tolerance += weight * (rounding + 0x1p-50 * std::abs(distance));
    return;
  }
  // A distance of 0 is a zero of the wrong sign.
  const std::uint64_t sort = std::isnan(distance) ? 1 : distance == 0 ? 2 : distance > 0 ? 3 : 4;
  fingerprint.marks += static_cast<std::uint32_t>(SplitMix(random.next() + sort).next());
}

/// A report keeps only the digits that the tolerance leaves a meaning.
Fingerprint with_few_digits(Fingerprint fingerprint) {
  if (!std::isnormal(fingerprint.sum) || !std::isnormal(fingerprint.tolerance)) return fingerprint;
  const double digits = 2 + std::log10(std::abs(fingerprint.sum) / fingerprint.tolerance);
  const auto cut = [](double value, double kept) {
    const std::string text =
        fmt::format("{:.{}e}", value, static_cast<int>(std::clamp(kept, 1.0, 16.0)));
    return std::strtod(text.c_str(), nullptr);
  };
  return {cut(fingerprint.sum, digits), cut(1.2 * fingerprint.tolerance, 1), fingerprint.marks};
}

}  // namespace

Fingerprint fingerprint_of(const OracleTensor& expected, const std::vector<double>& actual) {
  Fingerprint fingerprint;
  for (std::size_t flat = 0; flat < actual.size(); ++flat) {
    if (is_right(actual[flat], expected, flat)) continue;
    const double error = actual[flat] - expected.values[flat];
    add_distance(fingerprint, flat, error - std::copysign(expected.tolerance_at(flat), error),
                 expected.rounding_of_wrong(flat, actual[flat]));
  }
  for (const TieGroup& tie_group : expected.tie_groups) {
    if (const double excess = excess_of(tie_group, actual); excess != 0) {
      add_distance(fingerprint,
                   actual.size() * tie_group.elements.size() + tie_group.elements.front(), excess,
                   expected.rounding_of_wrong_sum(tie_group.total + excess));
    }
  }
  return with_few_digits(fingerprint);
}

}  // namespace bagcheck
