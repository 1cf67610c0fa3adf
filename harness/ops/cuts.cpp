#include "ops/cuts.hpp"

#include <numeric>

namespace bagcheck {

std::vector<Slices> cuts_of(std::int64_t size) {
  std::vector<Slices> cuts;
  for (std::int64_t removed = size / 2; removed > 0; removed /= 2) {
    for (const std::int64_t first : {std::int64_t{0}, removed}) {
      Slices& kept = cuts.emplace_back(size - removed);
      std::iota(kept.begin(), kept.end(), first);
    }
  }
  return cuts;
}

}  // namespace bagcheck
