#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include "support/names.hpp"

// The vocabulary of conditions. Operators declare features, and ops/registry.cpp registers them.
namespace bagcheck {

enum class FeatureType {
  Flag,
  Choice,
  Count,
  Size  ///< A count of elements, at which a kernel may have a threshold.
};

inline constexpr std::array<std::string_view, 2> kFlagValues = {"false", "true"};

/// One property of a case, such as its dtype or whether a bag is empty.
struct FeatureSpec {
  std::string_view name;
  FeatureType type = FeatureType::Flag;
  /// Of a flag or a choice.
  Names values = is_count() ? Names() : Names(kFlagValues);
  /// The value that shrinking moves towards.
  std::int64_t plain = is_count() ? 1 : 0;
  /// How a summary says that it has the value 0 or 1, if "name is value" reads badly.
  std::array<std::string_view, 2> phrases{};
  /// A case that has this feature has those too, so a summary need not name them.
  std::array<const FeatureSpec*, 2> implies{};
  /// Where that size is 0, this feature goes without saying.
  const FeatureSpec* moot_without = nullptr;
  /// It follows from a case's sizes and values, and is no option of its own.
  bool derived = false;
  /// For a flag that says whether a parameter requires grad: that parameter.
  std::string_view gradient_of{};
  /// Backends usually have a kernel for each of its values.
  bool selects_kernel = false;
  /// A backend may have some of its values and lack others, as with kinds of table.
  bool names_capability = false;
  /// Its place among the registered features.
  mutable std::size_t position = 0;
  /// Its address is its identity, so a copy would be a bug.
  struct NoCopy {
    NoCopy() = default;
    NoCopy(const NoCopy&) = delete;
  } no_copy{};

  constexpr bool is_count() const { return type >= FeatureType::Count; }
  /// A choice that is either "none" or set, and can be written like a flag.
  bool is_optional() const { return type == FeatureType::Choice && values.front() == "none"; }
};

/// Refers to a FeatureSpec.
class Feature {
 public:
  constexpr Feature(const FeatureSpec& spec) : spec_(&spec) {}

  const FeatureSpec& operator*() const { return *spec_; }
  const FeatureSpec* operator->() const { return spec_; }

 private:
  const FeatureSpec* spec_;
};

inline bool operator==(Feature one, Feature other) { return &*one == &*other; }
inline auto operator<=>(Feature one, Feature other) { return one->position <=> other->position; }

/// Does nothing for a feature that is registered already. Only before main starts.
void register_feature(Feature feature);

/// In the order in which conditions and finding ids list them.
std::span<const Feature> all_features();

/// The same features, for loops that read their members.
inline auto feature_specs() { return all_features() | std::views::transform(&Feature::operator*); }

/// For stored formats that list features by name. Throws std::logic_error for an unknown one.
Feature feature_named(std::string_view name);

/// The value of a feature that a case does not have, such as the mode of `embedding`.
inline constexpr std::int64_t kAbsent = -1;

/// The value of each feature in one case.
class Features {
 public:
  std::int64_t operator[](Feature feature) const { return values_[feature->position]; }
  bool has(Feature feature) const { return (*this)[feature] > 0; }

  template <typename Value>
  bool is(Feature feature, Value value) const {
    return (*this)[feature] == static_cast<std::int64_t>(value);
  }
  template <typename Value>
  void set(Feature feature, Value value) {
    values_[feature->position] = static_cast<std::int64_t>(value);
  }

  /// Of a prepared lookup with steps: those of each call, as if it were made alone.
  std::span<const Features> calls() const { return calls_; }
  void add_call(Features call) { calls_.push_back(std::move(call)); }

  bool operator==(const Features& other) const { return values_ == other.values_; }

 private:
  std::vector<std::int64_t> values_ = std::vector(all_features().size(), kAbsent);
  std::vector<Features> calls_;
};

}  // namespace bagcheck
