#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/outcome.hpp"
#include "core/shape.hpp"

namespace bagcheck {

/// One element's value from the oracle, the CPU and the backend.
struct ElementEvidence {
  Shape index;
  double expected = 0;
  /// How far a right value may be off; infinite if any value is accepted.
  double bound = 0;
  std::optional<double> cpu;
  std::optional<double> actual;
  bool differs = false;
};

struct TensorEvidence {
  std::string label;
  DType dtype = DType::Float32;
  Shape shape;
  std::int64_t differing = 0;
  /// All of a small tensor; of a large one, the first that differ. Those come first.
  std::vector<ElementEvidence> elements;
};

/// The results of the oracle, the CPU and the backend for one case.
struct Evidence {
  /// Each in a few words: "returns", "raises in backward: ...".
  std::string expected;
  std::string cpu;
  std::string actual;
  std::vector<TensorEvidence> tensors;
  /// The backend's whole error, and the step that raised it.
  std::string error{};
  std::optional<Step> step{};
  /// The ATen operators that were seen to run.
  std::vector<std::string> operators{};

  /// Moves the tensors and the elements that differ to the front.
  void put_wrong_first() {
    const auto is_wrong = [](const TensorEvidence& tensor) { return tensor.differing > 0; };
    std::ranges::stable_partition(tensors, is_wrong);
    for (TensorEvidence& tensor : tensors) {
      std::ranges::stable_partition(tensor.elements, &ElementEvidence::differs);
    }
  }
};

}  // namespace bagcheck
