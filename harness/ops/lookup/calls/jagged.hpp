#pragma once

#include "ops/lookup/calls/samples.hpp"

// A jagged case has the arguments of torch.nested.nested_tensor_from_jagged: `input` holds the
// values, and `jagged_offsets` and `jagged_lengths` pick the components from them. Each component
// is a bag. The output of `embedding` is judged with its components joined.
namespace bagcheck::lookup {

struct Components {
  std::vector<std::int64_t> lengths;
  /// The indices before each component, and those after the last.
  std::vector<std::vector<double>> holes;

  bool has_holes() const;
};

Components components_of(const Case& test_case);
/// The positions of the input that are in a component.
std::vector<std::int64_t> component_positions(const Case& test_case);

/// `lookup` has the case's tensors as they are. Its input comes out contiguous.
Lookup without_holes(Lookup lookup, const Case& test_case);

/// The components are fitted to the lookup: a bag lookup has its own lengths.
std::optional<Case> as_jagged(const Lookup& lookup, Components components,
                              const Signature& signature);
/// With the components and the layouts of `model`.
std::optional<Case> as_jagged(const Lookup& lookup, const Case& model);

std::string_view jagged_misfit(const Lookup& lookup, const Case& test_case);

}  // namespace bagcheck::lookup
