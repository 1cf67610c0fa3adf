#include "generate/draw.hpp"

namespace bagcheck {

rc::Gen<std::int64_t> between(std::int64_t least, std::int64_t most) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

rc::Gen<std::int64_t> exactly(std::int64_t value) { return rc::gen::just(value); }

rc::Gen<bool> chance(double probability) {
  constexpr std::int64_t kSteps = 1'000'000;
  static const auto step = between(0, kSteps - 1);
  return rc::gen::map(step, [probability](std::int64_t drawn) {
    return static_cast<double>(drawn) < probability * kSteps;
  });
}

const rc::Gen<std::uint64_t>& short_seed() {
  static const auto seed = rc::gen::cast<std::uint64_t>(between(0, (1 << 24) - 1));
  return seed;
}

}  // namespace bagcheck
