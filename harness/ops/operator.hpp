#pragma once

#include <optional>
#include <vector>

#include "model/case.hpp"
#include "model/json_node.hpp"
#include "ops/plan/choice_space.hpp"
#include "ops/truth.hpp"

// Declared only, to spare most of the harness RapidCheck's headers.
namespace rc {
template <typename T>
class Gen;
template <typename T>
class Seq;
}  // namespace rc

namespace bagcheck {

/// Cases that run in this order in one process.
using Group = std::vector<Case>;

/// What a generated group should be like.
struct Aim {
  enum class Purpose {
    Explore,  ///< Anything that the choices allow.
    Cover,    ///< A valid case in which every choice makes a difference.
    Sweep     ///< One of the operator's fixed targets.
  };
  Purpose purpose = Purpose::Explore;
  Size size = Size::All;
  ChoiceSet allowed;
  std::size_t target = 0;
};

struct Drawn {
  Group group;
  /// For Cover: the choices of the case, if it was seen to have them all and to be sharp.
  std::optional<ChoiceSet> covered;
};

/// A neighbour of a failing case. Whether it fails too shows what triggers the fault.
struct Variation {
  Case test_case;
  /// Set if this one feature was changed, so that a pass can be put down to it.
  std::optional<Feature> varied;
};

/// All that bagcheck knows of one operator.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual const Signature& signature() const = 0;
  /// Fails at `place` if the arguments of a case from a file do not fit each other.
  virtual void check(const Case& test_case, const JsonNode& place) const = 0;

  virtual Features features(const Case& test_case) const = 0;
  virtual Truth oracle(const Case& test_case, Accumulator accumulator) const = 0;
  /// The most elements that a result can have, a sparse gradient's entries included.
  virtual std::int64_t largest_result(const Case& test_case) const = 0;

  virtual const ChoiceSpace& choice_space() const = 0;
  virtual std::size_t sweep_length(Size size) const = 0;
  virtual bool is_costly_target(Size size, std::size_t target) const = 0;
  virtual rc::Gen<Drawn> generator(const Aim& aim) const = 0;
  /// Its part of a run's cases, in proportion to the other operators'.
  virtual int share() const = 0;

  /// Strictly simpler cases that stand as this one does, boldest first.
  virtual rc::Seq<Case> shrinks(const Case& test_case) const = 0;
  virtual std::vector<Variation> variations(const Case& test_case) const = 0;
  /// Cases of the same shapes that a cache could mistake for this one. Each position in the list
  /// stands for one kind of difference, and is empty where the case has no room for it.
  virtual std::vector<std::optional<Case>> twins(const Case& test_case) const = 0;
};

}  // namespace bagcheck
