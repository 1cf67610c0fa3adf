#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/case.hpp"
#include "generate/choice_space.hpp"
#include "generate/gen_fwd.hpp"
#include "generate/size.hpp"
#include "query/features.hpp"

namespace bagcheck {

/// Cases that run in this order in one process.
using Group = std::vector<Case>;

struct Constraints;

/// When in a run a sweep target comes.
enum class Turn {
  First,   ///< The plainest case, which also takes the time of a slow first call.
  Second,  ///< No other case can stand in for it, so even a run of a dozen has it.
  Early,   ///< So telling that even a run of 100 cases has it.
  Soon,    ///< A slow backend's run of a few hundred has it.
  Any,
  Last  ///< Slow to run.
};

/// A case that every run has, whatever its seed: a boundary size, say.
struct SweepTarget {
  /// Called once in a run.
  std::function<rc::Gen<Group>()> generator;
  Turn turn = Turn::Any;
};

/// Makes the cases of one operator. It must outlive the generators that it returns.
class CaseGenerator {
 public:
  virtual ~CaseGenerator() = default;

  /// Its part of a run's cases, in proportion to the others'. One share of a default run is 500.
  virtual double share() const { return 1; }
  /// Whether its cases come from the start of a run, as those of the two functions do.
  virtual bool opens_run() const { return false; }
  virtual rc::Gen<Group> random_cases(Size size) const = 0;
  virtual std::vector<SweepTarget> sweep_targets(Size /*size*/) const { return {}; }

  /// A run covers every valid pair of these choices. By default there are none.
  virtual const ChoiceSpace& choice_space() const;
  /// A valid case that has all these choices and would show a fault in each; null for a miss.
  virtual rc::Gen<std::optional<Case>> covering_case(Size size, const ChoiceSet& choices) const;

  /// Optional. This generator, aimed at the cases that the constraints allow. With or without it,
  /// the plan drops the cases that they do not allow.
  virtual std::unique_ptr<CaseGenerator> within(const Constraints& /*constraints*/) const {
    return nullptr;
  }
  /// Optional. One of its valid cases with other contents, and the same shapes, strides and
  /// options.
  virtual rc::Gen<std::optional<Case>> refilled(const Case& test_case) const;
};

/// For an operator that has only random cases. They all have the `known` features.
std::unique_ptr<CaseGenerator> make_case_generator(std::function<rc::Gen<Case>(Size)> cases,
                                                   double share = 1, const Features& known = {});

}  // namespace bagcheck
