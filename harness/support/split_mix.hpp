#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace bagcheck {

/// The SplitMix64 sequence. Stored files expand their seeds with it, so it never changes; the
/// standard distributions would differ between libraries.
class SplitMix {
 public:
  explicit SplitMix(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  /// In [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }

  /// Both ends included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(fraction() * static_cast<double>(most - least + 1));
  }

  template <typename Range>
  auto pick(const Range& options) {
    return *std::next(std::begin(options), between(0, std::ssize(options) - 1));
  }
  template <typename T>
  T pick(std::initializer_list<T> options) {
    return pick<std::initializer_list<T>>(options);
  }

  template <typename Range>
  void shuffle(Range& items) {
    for (auto last = std::ssize(items) - 1; last > 0; --last) {
      std::swap(items[last], items[between(0, last)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace bagcheck
