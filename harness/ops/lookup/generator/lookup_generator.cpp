#include "ops/lookup/generator/lookup_generator.hpp"

#include <rapidcheck.h>

#include <set>

namespace bagcheck::lookup {

LookupGenerator::LookupGenerator(const GeneratorDefinition& definition)
    : definition_(definition), space_(shared_choice_space()) {
  definition.restrict(space_);
  const std::set<Rule> distinct(definition.rules.begin(), definition.rules.end());
  const std::vector<Rule> rules(distinct.begin(), distinct.end());
  for (std::size_t size = 0; size < targets_.size(); ++size) {
    targets_.at(size) = sweep_targets(space_, rules, static_cast<Size>(size));
  }
}

Drawn LookupGenerator::draw(const Aim& aim, SplitMix& random) const {
  const Generator generator{space_, definition_.op, definition_.rules, aim.size};
  Drawn drawn;
  if (aim.purpose == Aim::Purpose::Cover) {
    const ChoiceSet choices = space_.draw(aim.allowed, random);
    if (const auto lookup = generator.cover(choices, random)) drawn = {{case_of(*lookup)}, choices};
    return drawn;
  }
  for (const Lookup& lookup : aim.purpose == Aim::Purpose::Sweep
                                  ? generator.hit(targets(aim.size).at(aim.target), random)
                                  : generator.explore(aim.allowed, random)) {
    drawn.group.push_back(case_of(lookup));
  }
  return drawn;
}

rc::Gen<Drawn> LookupGenerator::generator(const Aim& aim) const {
  // Sizes are named choices, so RapidCheck's own size plays no part.
  return [this, aim](const rc::Random& source, int /*size*/) {
    return rc::shrinkable::lambda([this, aim, source] {
      SplitMix random(rc::Random(source).next());
      return draw(aim, random);
    });
  };
}

}  // namespace bagcheck::lookup
