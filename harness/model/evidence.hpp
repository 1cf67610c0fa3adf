#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/dtype.hpp"
#include "model/shape.hpp"

namespace bagcheck {

/// One element as each side has it.
struct ElementEvidence {
  Shape index;
  double expected = 0;
  /// How far a right value may be off; infinite where anything goes.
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
  /// All of a small tensor; of a large one, the first that differ.
  std::vector<ElementEvidence> elements;
};

/// What the oracle, the CPU and the backend made of one case.
struct Evidence {
  /// Each in a few words: "returns", "raises in backward: ...".
  std::string expected;
  std::string cpu;
  std::string actual;
  std::vector<TensorEvidence> tensors;
};

}  // namespace bagcheck
