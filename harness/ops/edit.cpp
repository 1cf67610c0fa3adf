#include "ops/edit.hpp"

#include <algorithm>

#include "ops/registry.hpp"

namespace bagcheck {

Picks Cut::kept() const {
  Picks picks = run_of(0, size - (end - first));
  for (std::int64_t& pick : std::span(picks).subspan(first)) pick += end - first;
  return picks;
}

std::vector<std::int64_t> sizes_below(std::int64_t size) {
  std::vector<std::int64_t> sizes = {1};
  for (std::int64_t power = 2; power < size; power *= 2) {
    sizes.insert(sizes.end(), {power, power + 1});
  }
  for (std::int64_t power = 10; power < size; power *= 10) sizes.push_back(power + 1);
  std::ranges::sort(sizes);
  for (std::int64_t step = size / 2; step > 0; step /= 2) sizes.push_back(size - step);
  std::erase_if(sizes, [&](std::int64_t smaller) { return smaller >= size; });
  return sizes;
}

std::vector<Cut> cuts_of(std::int64_t size) {
  std::vector<Cut> cuts;
  for (const std::int64_t smaller : sizes_below(size)) {
    cuts.insert(cuts.end(), {{size, smaller, size}, {size, 0, size - smaller}});
  }
  const std::int64_t pieces = size <= 64 ? size : 12;
  for (std::int64_t piece = 1; piece + 1 < pieces; ++piece) {
    cuts.push_back({size, piece * size / pieces, (piece + 1) * size / pieces});
  }
  return cuts;
}

Tensor plain_like(const Case& test_case, std::size_t slot, const Tensor& tensor) {
  if (const auto& plain_values = operator_of(test_case).plain_values) {
    if (auto plain = plain_values(test_case, test_case.parameter(slot).name)) return *plain;
  }
  const Parameter& parameter = test_case.parameter(slot);
  const Fill fill = parameter.type == ParameterType::Indices    ? Fill{.high = 0}
                    : parameter.type == ParameterType::Upstream ? kPlainUpstream
                    : parameter.required                        ? kPlainTable
                                                                : kPlainFactors;
  return tensor.with_contents(tensor.shape(), fill);
}

void make_values_plain(Case& test_case) {
  for_each_tensor(test_case, [&](Tensor& tensor, std::size_t slot) {
    if (test_case.parameter(slot).type != ParameterType::Indices)
      tensor = plain_like(test_case, slot, tensor);
  });
}

}  // namespace bagcheck
