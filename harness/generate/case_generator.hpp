#pragma once

#include <optional>
#include <vector>

#include "core/case.hpp"
#include "generate/choice_space.hpp"
#include "generate/size.hpp"

// Declared only, to spare most of the harness RapidCheck's headers.
namespace rc {
template <typename T>
class Gen;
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

/// Makes the cases of one operator.
class CaseGenerator {
 public:
  virtual ~CaseGenerator() = default;

  virtual const ChoiceSpace& choice_space() const = 0;
  virtual std::size_t sweep_length(Size size) const = 0;
  virtual bool is_costly_target(Size size, std::size_t target) const = 0;
  virtual rc::Gen<Drawn> generator(const Aim& aim) const = 0;
  /// Its part of a run's cases, in proportion to the other operators'.
  virtual int share() const = 0;
};

}  // namespace bagcheck
