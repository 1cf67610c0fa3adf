#include "shrink/resize.hpp"

#include "ops/edit.hpp"
#include "shrink/edits.hpp"

namespace bagcheck {

Case cut_to(const Case& test_case, Extent extent, const Picks& picks) {
  const std::optional<Bounds> bounds = bag_bounds(test_case);
  if (!bounds) return taken(test_case, extent, picks);
  const Extent bags{Axis::Bags, std::ssize(*bounds) - 1};
  const Extent positions{Axis::Positions, bounds->back()};
  Picks others;
  if (extent == bags) {
    for (const std::int64_t bag : picks) {
      for (auto at = (*bounds)[bag]; at < (*bounds)[bag + 1]; ++at) others.push_back(at);
    }
    return taken(taken(test_case, positions, others), bags, picks);
  }
  Case shorter = taken(test_case, extent, picks);
  const std::optional<Bounds> left = bag_bounds(shorter);
  if (extent != positions || !left) return shorter;
  for (std::int64_t bag = 0; bag < bags.size; ++bag) {
    if ((*left)[bag] < (*left)[bag + 1] || (*bounds)[bag] == (*bounds)[bag + 1])
      others.push_back(bag);
  }
  return taken(shorter, bags, others);
}

Case resized(const Case& test_case, Extent extent, std::int64_t size) {
  Case result = taken(test_case, extent, run_of(0, size));
  std::size_t position = 0;
  for_each_tensor(test_case, [&](const Tensor& old, std::size_t slot) {
    Tensor& tensor = tensor_at(result, position++);
    const bool holds_values = test_case.parameter(slot).type != ParameterType::Indices;
    if (holds_values && old == plain_like(test_case, slot, old))
      tensor = plain_like(result, slot, tensor);
  });
  return result;
}

Case with_even_bags(const Case& test_case, std::int64_t bags, std::int64_t positions) {
  Bounds bounds = *bag_bounds(test_case);
  Case result = resized(resized(test_case, {Axis::Positions, bounds.back()}, positions),
                        {Axis::Bags, std::ssize(bounds) - 1}, bags);
  bounds = run_of(0, bags + 1);
  for (std::int64_t& bound : bounds) bound = bags == 0 ? 0 : bound * positions / bags;
  set_bag_bounds(result, bounds);
  return result;
}

Tensor& tensor_at(Case& test_case, std::size_t position) {
  std::vector<Tensor*> tensors;
  for_each_tensor(test_case, [&](Tensor& each, std::size_t /*slot*/) { tensors.push_back(&each); });
  return *tensors.at(position);
}

}  // namespace bagcheck
