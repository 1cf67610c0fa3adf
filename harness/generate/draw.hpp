#pragma once

#include <rapidcheck.h>

#include <cstdint>
#include <type_traits>

// The generators that all others are made of. None depends on RapidCheck's size, and none has to
// shrink: each operator has a shrinker for whole cases.
namespace bagcheck {

/// Takes values from generators, one after the other. The same seed gives the same values, so never
/// draw twice in one expression: compilers differ in the order of evaluation.
class Draw {
 public:
  explicit Draw(const rc::Random& random) : random_(random) {}

  template <typename T>
  T operator()(const rc::Gen<T>& generator) {
    return generator(random_.split(), rc::kNominalSize).value();
  }

 private:
  rc::Random random_;
};

/// The generator of `build(draw)`, for values whose parts depend on each other.
///
/// It is rc::gen::exec without the record of picks, which only RapidCheck's own shrinking needs.
/// That record makes a pick more than twice as slow, and lives in global state.
template <typename Build>
rc::Gen<std::invoke_result_t<Build, Draw&>> compose(Build build) {
  return [build = std::move(build)](const rc::Random& random, int /*size*/) {
    return rc::shrinkable::lambda([build, random] {
      Draw draw(random);
      return build(draw);
    });
  };
}

/// Uniform, with both ends included.
rc::Gen<std::int64_t> between(std::int64_t least, std::int64_t most);
rc::Gen<std::int64_t> exactly(std::int64_t value);
/// True with this probability.
rc::Gen<bool> chance(double probability);

/// `then` with this probability, and else `otherwise`.
template <typename T>
rc::Gen<T> with_chance(double probability, rc::Gen<T> then, rc::Gen<T> otherwise) {
  return compose([probability, then = std::move(then), otherwise = std::move(otherwise)](
                     Draw& draw) { return draw(draw(chance(probability)) ? then : otherwise); });
}

/// For a Fill or a SplitMix, which expand it into many elements; a pick for each would be slow.
/// It has 24 bits, to be short in a case file.
const rc::Gen<std::uint64_t>& short_seed();

}  // namespace bagcheck
