#include "query/features.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace bagcheck {
namespace {

std::vector<Feature>& registered_features() {
  static std::vector<Feature> features;
  return features;
}

auto find_feature(std::string_view name) {
  return std::ranges::find(all_features(), name, [](Feature each) { return each->name; });
}

}  // namespace

void register_feature(Feature feature) {
  if (const auto known = find_feature(feature->name); known != all_features().end()) {
    if (*known == feature) return;
    throw std::logic_error("two features are named " + std::string(feature->name));
  }
  feature->position = all_features().size();
  registered_features().push_back(feature);
}

std::span<const Feature> all_features() { return registered_features(); }

Feature feature_named(std::string_view name) {
  const auto found = find_feature(name);
  if (found != all_features().end()) return *found;
  throw std::logic_error("no feature is named " + std::string(name));
}

}  // namespace bagcheck
