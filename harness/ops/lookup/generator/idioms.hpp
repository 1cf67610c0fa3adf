#pragma once

#include "ops/lookup/generator/recipe.hpp"

// What most models do. A fast path needs several of these conditions at once, which would seldom
// meet otherwise.
namespace bagcheck::lookup {

/// Kernels are chosen by such proportions.
enum class Proportions { Balanced, ManyIndices, Wide, LongBags, LargeTable };

/// The choices that models seldom make, and every size class but the medium one.
ChoiceSet uncommon_choices(const ChoiceSpace& space);

/// The recipe with a model's sizes and batch. Most get at most `terms` indices times columns.
rc::Gen<Recipe> as_in_a_model(Recipe recipe, std::int64_t terms,
                              std::optional<Proportions> proportions = std::nullopt);

}  // namespace bagcheck::lookup
