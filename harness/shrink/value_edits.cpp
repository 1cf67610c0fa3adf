#include <algorithm>
#include <array>
#include <cmath>

#include "shrink/edits.hpp"

namespace bagcheck {
namespace {

/// Gives the new value of an element from the old one and the plain one.
using Simplify = double (*)(double, double);

/// The first fits any tensor, the first two any dtype.
constexpr std::array<Simplify, 10> kSimplifications = {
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

/// The whole tensor, all but one end, and then one piece at a time.
std::vector<std::pair<std::int64_t, std::int64_t>> ranges_in(std::int64_t count) {
  if (count < 2) return {{0, count}};
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges = {
      {0, count}, {0, count - 1}, {1, count}};
  const std::int64_t pieces = std::min<std::int64_t>(count, 16);
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    ranges.emplace_back(piece * count / pieces, (piece + 1) * count / pieces);
  }
  return ranges;
}

template <typename Change>
Edit of_values(std::size_t position, Change change) {
  return [=](Case& each) {
    Tensor& tensor = tensor_at(each, position);
    std::vector<double> values = tensor.values();
    change(values);
    tensor = tensor.with_values(std::move(values));
  };
}

void add_simplifications(const Tensor& plain, std::size_t position, std::size_t ways,
                         Edits& edits) {
  for (const auto& range : ranges_in(plain.count())) {
    for (const Simplify simplify : std::span(kSimplifications).first(ways)) {
      edits.emplace_back([=](Case& each) {
        Tensor& tensor = tensor_at(each, position);
        std::vector<double> values = tensor.values();
        for (auto flat = range.first; flat < range.second; ++flat) {
          values[flat] = simplify(values[flat], plain.values()[flat]);
        }
        tensor = plain.with_values(std::move(values));
      });
    }
  }
}

}  // namespace

Edits value_edits(const Case& test_case) {
  Edits edits;
  std::size_t count = 0;
  for_each_tensor(test_case, [&](const Tensor& tensor, std::size_t slot) {
    const std::size_t position = count++;
    const Parameter& parameter = test_case.parameter(slot);
    const bool is_index = parameter.type == ParameterType::Indices;
    if (is_index && parameter.points_into.empty() && !parameter.has_axis(Axis::Positions)) return;
    if (const Tensor plain = plain_like(test_case, slot, tensor); plain != tensor) {
      const bool fractions = is_floating(real_dtype(tensor.dtype()));
      add_simplifications(plain, position,
                          is_index    ? 1
                          : fractions ? kSimplifications.size()
                                      : 2,
                          edits);
    }
    for (const double part : {0.0, 1.0}) {
      if (!is_complex(tensor.dtype())) break;
      edits.emplace_back([=](Case& each) {
        tensor_at(each, position) =
            tensor.with_imaginary(std::vector(tensor.values().size(), part));
      });
    }
    const std::optional<Extent> pointed = pointed_extent(test_case, slot);
    if (!pointed || is_floating(tensor.dtype())) return;
    edits.push_back(of_values(position, std::ranges::sort));
    // An index outside the table moves to its edge.
    edits.push_back(of_values(position, [=](std::vector<double>& indices) {
      for (double& index : indices)
        index = std::clamp(index, -1.0, static_cast<double>(pointed->size));
    }));
  });
  return edits;
}

}  // namespace bagcheck
