#include <algorithm>
#include <cmath>

#include "ops/lookup/edits.hpp"
#include "ops/lookup/shrinker/shrinker.hpp"

namespace bagcheck::lookup {
namespace {

/// Longer tensors are simplified in pieces, not element by element.
constexpr std::int64_t kPieces = 16;

/// Gives the new value of an element from the old one and the plain one.
using Simplify = double (*)(double, double);

void add_piecewise(const Lookup& model, Feature feature, std::span<const Simplify> ways,
                   Edits& edits) {
  const std::int64_t count = tensor_of(model, feature)->count();
  const auto add_range = [&](std::int64_t first, std::int64_t end) {
    for (const Simplify simplify : ways) {
      edits.push_back(changing([=](Lookup& lookup) {
        Tensor& tensor = *tensor_of(lookup, feature);
        const Tensor plain = plain_like(tensor, feature);
        std::vector<double> values = tensor.values();
        for (auto flat = first; flat < end; ++flat) {
          values[flat] = simplify(values[flat], plain.values()[flat]);
        }
        tensor = plain.with_values(std::move(values));
      }));
    }
  };
  add_range(0, count);
  if (count < 2) return;
  add_range(0, count - 1);
  add_range(1, count);
  const std::int64_t pieces = std::min(count, kPieces);
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    add_range(piece * count / pieces, (piece + 1) * count / pieces);
  }
}

void add_index_edits(const Lookup& model, Edits& edits) {
  static constexpr std::array<Simplify, 1> kToZero = {[](double, double) { return 0.0; }};
  add_piecewise(model, feature::kInputLayout, kToZero, edits);
  edits.push_back(changing([](Lookup& lookup) {
    if (is_floating(lookup.input.dtype())) return;
    std::vector<double> indices = lookup.input.values();
    std::ranges::sort(indices);
    lookup.input = lookup.input.with_values(std::move(indices));
  }));
  // An index outside the table moves to its edge.
  edits.push_back(changing([](Lookup& lookup) {
    std::vector<double> indices = lookup.input.values();
    for (double& index : indices) {
      index = std::clamp(index, -1.0, static_cast<double>(lookup.rows()));
    }
    lookup.input = lookup.input.with_values(std::move(indices));
  }));
}

}  // namespace

void add_value_edits(const Lookup& lookup, Edits& edits) {
  static constexpr std::array<Simplify, 10> kWays = {
      [](double, double plain) { return plain; }, [](double, double) { return 1.0; },
      [](double value, double) { return std::abs(value); },
      [](double, double plain) { return -plain; },
      [](double value, double plain) { return std::isfinite(value) ? plain : value; },
      // Large, and yet exact in every dtype.
      [](double value, double) { return std::clamp(value, -0x1p15, 0x1p15); },
      [](double value, double) { return std::isnan(value) ? INFINITY : value; },
      [](double value, double) { return std::copysign(std::exp2(std::logb(value)), value); },
      [](double, double plain) { return plain + 0.5; },
      [](double, double plain) { return plain + 0.1; }};
  add_index_edits(lookup, edits);
  edits.push_back(changing([](Lookup& edited) { edited.grad_output.reset(); }));
  for (const Feature feature : std::initializer_list<Feature>{
           feature::kWeightLayout, feature::kPerSampleWeightsLayout, feature::kGradOutputLayout}) {
    const Tensor* tensor = tensor_of(lookup, feature);
    if (tensor == nullptr) continue;
    if (*tensor != plain_like(*tensor, feature)) {
      // The other ways give values that an integer dtype may not hold.
      const bool fractions = is_floating(real_dtype(tensor->dtype()));
      add_piecewise(lookup, feature, std::span(kWays).first(fractions ? kWays.size() : 2), edits);
    }
    if (!is_complex(tensor->dtype())) continue;
    for (const double part : {0.0, 1.0}) {
      edits.push_back(changing([=](Lookup& edited) {
        Tensor& own = *tensor_of(edited, feature);
        own = own.with_imaginary(std::vector(own.values().size(), part));
      }));
    }
  }
}

}  // namespace bagcheck::lookup
