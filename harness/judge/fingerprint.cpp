#include "judge/fingerprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "support/split_mix.hpp"
#include "support/text.hpp"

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

/// Drops the digits that are far below the tolerance, to keep reports short.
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

Fingerprint fingerprint_of_values(std::span<const double> actual, const OracleTensor& reference,
                                  const WrongValues& wrong) {
  Fingerprint fingerprint;
  for (const std::size_t flat : wrong.elements) {
    const double error = actual[flat] - reference.values[flat];
    add_distance(fingerprint, flat, error - std::copysign(reference.tolerance_at(flat), error),
                 reference.rounding_of_wrong(flat, actual[flat]));
  }
  for (const auto& [group, sum, excess] : wrong.tie_groups) {
    add_distance(fingerprint, actual.size() * group->elements.size() + group->elements.front(),
                 excess, reference.rounding_of_wrong_sum(group->total + excess));
  }
  return with_few_digits(fingerprint);
}

Fingerprint fingerprint_of_metadata(const Result& result, const OracleTensor& reference) {
  Fingerprint fingerprint;
  if (result.values && result.shape == reference.shape) {
    fingerprint =
        fingerprint_of_values(*result.values, reference, compare_values(*result.values, reference));
  }
  // The text of a defect is left out, as it may quote uninitialised memory.
  fingerprint.marks += static_cast<std::uint32_t>(
      digest_of(fmt::format("{} {} {} {}", shape_text(result.shape), name_of(result.dtype),
                            result.form == Form::Dense, result.defect.empty())));
  return fingerprint;
}

}  // namespace bagcheck
