#include "core/dtype.hpp"

#include <cmath>

#include "core/elements.hpp"
#include "core/values_json.hpp"
#include "support/split_mix.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

constexpr std::array kSixteenBitDTypes = {DType::Float16, DType::BFloat16};

/// From IEEE 754's definition, with no tricks on bits.
double value_of_pattern(int pattern, DType dtype) {
  const int fraction_bits = dtype == DType::Float16 ? 10 : 7;
  const int top = 0x7fff >> fraction_bits;
  const int exponent = pattern >> fraction_bits & top;
  const int fraction = pattern % (1 << fraction_bits);
  const double sign = pattern >= 0x8000 ? -1 : 1;
  if (exponent == top) return fraction == 0 ? sign * INFINITY : NAN;
  const int significand = fraction + (exponent > 0 ? 1 << fraction_bits : 0);
  return sign * std::ldexp(significand, std::max(exponent, 1) - top / 2 - fraction_bits);
}

std::string packed(const std::vector<double>& values, DType dtype) {
  std::string bytes(values.size() * byte_size(dtype), '\0');
  pack(values, dtype, bytes.data());
  return bytes;
}

}  // namespace

TEST(DType, PacksAndUnpacksEverySixteenBitPattern) {
  for (const DType dtype : kSixteenBitDTypes) {
    for (int pattern = 0; pattern <= 0xffff; ++pattern) {
      const double value = value_of_pattern(pattern, dtype);
      const std::string bytes = {static_cast<char>(pattern), static_cast<char>(pattern >> 8)};
      ASSERT_TRUE(identical(unpack(bytes, dtype).at(0), value)) << pattern;
      ASSERT_TRUE(std::isnan(value) || packed({value}, dtype) == bytes) << pattern;
    }
    EXPECT_TRUE(std::isnan(unpack(packed({NAN}, dtype), dtype).at(0)));
  }
}

TEST(DType, RoundsToTheNearestSixteenBitValueWithTiesToEven) {
  for (const DType dtype : kSixteenBitDTypes) {
    for (int pattern = 0; std::isfinite(value_of_pattern(pattern + 1, dtype)); ++pattern) {
      const double below = value_of_pattern(pattern, dtype);
      const double above = value_of_pattern(pattern + 1, dtype);
      const double middle = (below + above) / 2;
      ASSERT_EQ(rounded(below, dtype), below);
      ASSERT_EQ(rounded(std::nextafter(middle, below), dtype), below);
      ASSERT_EQ(rounded(middle, dtype), pattern % 2 == 0 ? below : above);
      ASSERT_EQ(rounded(-std::nextafter(middle, above), dtype), -above);
    }
  }
  EXPECT_EQ(rounded(65519, DType::Float16), 65504);
  EXPECT_EQ(rounded(-65520, DType::Float16), -INFINITY);
  EXPECT_TRUE(identical(rounded(-1e-30, DType::Float16), -0.0));
}

TEST(DType, RoundsToFloat32AsTheProcessorDoes) {
  SplitMix random(0);
  for (int round = 0; round < 20'000; ++round) {
    const double value =
        std::ldexp(random.fraction() - 0.5, static_cast<int>(random.between(-160, 128)));
    ASSERT_TRUE(identical(rounded(value, DType::Float32), static_cast<float>(value))) << value;
  }
}

TEST(DType, PacksIntegersInTheirOwnWidth) {
  EXPECT_EQ(packed({-2, 258}, DType::Int16), "\xfe\xff\x02\x01");
  const std::vector<double> wide = {-0x1p52, 0x1p32 + 1};
  EXPECT_EQ(unpack(packed(wide, DType::Int64), DType::Int64), wide);
}

TEST(DType, PrintsTheFewestDigitsThatReadBack) {
  EXPECT_EQ(value_text(rounded(0.1, DType::Float32), DType::Float32), "0.1");
  EXPECT_EQ(value_text(rounded(0.1, DType::Float32), DType::Float64), "0.10000000149011612");
  for (const DType dtype : kSixteenBitDTypes) {
    for (int pattern = 0; pattern <= 0xffff; pattern += 7) {
      const double value = value_of_pattern(pattern, dtype);
      ASSERT_TRUE(identical(rounded(shortest(value, dtype), dtype), value)) << pattern;
    }
  }
}

}  // namespace bagcheck::test
