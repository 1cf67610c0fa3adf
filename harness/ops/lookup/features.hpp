#pragma once

#include "ops/lookup/lookup.hpp"

namespace bagcheck::lookup {

/// All of feature_specs.hpp, among the common ones.
std::vector<Feature> lookup_features(OpName op);

void describe(const Lookup& lookup, Features& features);

/// Its own features and those of its values, for a generator to check what it has made.
Features features_of(const Lookup& lookup);

}  // namespace bagcheck::lookup
