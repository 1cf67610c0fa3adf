#include "numerics/bounds.hpp"

#include <cmath>

#include "judge/compare.hpp"
#include "ops/lookup/lookup.hpp"
#include "ops/lookup/oracle/oracle.hpp"
#include "support/split_mix.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

/// Adds in a random tree, from a plain loop to a balanced one, rounding each partial sum.
double sum_in_any_order(std::vector<double> terms, DType accumulator, SplitMix& random) {
  random.shuffle(terms);
  const double chained = random.pick({0.0, 0.5, 1.0});
  while (terms.size() > 1) {
    const double last = terms.back();
    terms.pop_back();
    double& other =
        random.chance(chained) ? terms.back() : terms[random.between(0, std::ssize(terms) - 1)];
    other = rounded(other + last, accumulator);
  }
  return terms.front();
}

Tensor random_column(DType dtype, std::int64_t count, SplitMix& random) {
  const double scale = random.pick({0x1p-16, 1.0, 1.0, 8.0});
  const Fill fill{random.chance(0.3) ? Pattern::Integers : Pattern::Uniform,
                  random.pick({-scale, 0.0, scale / 2}), scale, random.next()};
  return {dtype, {count, 1}, fill};
}

/// One bag that reads each row of a one-column table once.
lookup::Lookup bag_of_rows(const Tensor& column) {
  const std::int64_t count = column.count();
  return {OpName::EmbeddingBag,
          Tensor(DType::Int64, {1, count}, Fill{.high = static_cast<double>(count)}), column};
}

double slack_of_ones(double count, DType dtype) {
  return tolerance_of({count, count, count}, {}, Arithmetic(dtype, Accumulator::Own));
}

DType adding_type(DType dtype, Accumulator demanded, SplitMix& random) {
  const bool wide = demanded != Accumulator::Own || random.chance(0.3);
  return wide && dtype != DType::Float64 ? DType::Float32 : dtype;
}

}  // namespace

TEST(Bounds, WholeNumbersAddExactlyUpToThePrecision) {
  for (const auto& [dtype, limit] :
       {std::pair(DType::BFloat16, 256.0), {DType::Float16, 2048.0}, {DType::Float32, 0x1p24}}) {
    EXPECT_EQ(slack_of_ones(limit, dtype), 0) << name_of(dtype);
    EXPECT_GT(slack_of_ones(limit + 1, dtype), 0) << name_of(dtype);
  }
}

TEST(Bounds, TheLimitOfExactnessCountsInTheSmallestFraction) {
  const Arithmetic narrow(DType::BFloat16, Accumulator::Own);
  EXPECT_EQ(quantum_of(std::vector<double>{6, 0, -0.75, INFINITY}), 0.25);
  EXPECT_EQ(tolerance_of({0, 64, 3}, {.quantum = 0.25}, narrow), 0);
  EXPECT_GT(tolerance_of({0, 64.25, 3}, {.quantum = 0.25}, narrow), 0);
}

TEST(Bounds, GrowthIsGammaUntilThatSaysNothing) {
  EXPECT_DOUBLE_EQ(rounding_growth(64, format_of(DType::BFloat16)), 1.0 / 3);
  EXPECT_EQ(rounding_growth(256, format_of(DType::BFloat16)), kUnspecified);
}

RC_GTEST_PROP(Bounds, HoldForAnOutputSummedInAnyOrder, ()) {
  SplitMix random(*any_seed());
  for (int round = 0; round < 50; ++round) {
    const DType dtype = random.pick(kFloatingDTypes);
    const Accumulator demanded =
        random.pick({Accumulator::Default, Accumulator::Own, Accumulator::Float32});
    const DType adding = adding_type(dtype, demanded, random);
    const std::int64_t count = random.between(1, random.pick({4, 100}));
    lookup::Lookup call = bag_of_rows(random_column(dtype, count, random));
    call.mode = random.pick({Mode::Sum, Mode::Mean});
    std::vector<double> terms = call.weight.values();
    if (call.mode == Mode::Sum && random.chance(0.5)) {
      call.sample_weights = Tensor(dtype, {1, count}, random_column(dtype, count, random).values());
      for (std::int64_t at = 0; at < count; ++at) {
        terms[at] = rounded(terms[at] * call.sample_weights->values()[at], adding);
      }
    }
    double actual = sum_in_any_order(terms, adding, random);
    if (call.mode == Mode::Mean) actual *= rounded(1.0 / static_cast<double>(count), adding);
    RC_ASSERT(
        is_right(rounded(rounded(actual, adding), dtype), oracle_results(call, demanded)[0], 0));
  }
}

RC_GTEST_PROP(Bounds, HoldForAGradientSummedInAnyOrder, ()) {
  SplitMix random(*any_seed());
  for (int round = 0; round < 50; ++round) {
    const DType dtype = random.pick(kFloatingDTypes);
    const Accumulator demanded = random.pick({Accumulator::Own, Accumulator::Float32});
    const std::int64_t uses = random.between(1, random.pick({4, 100}));
    const lookup::Lookup call{.op = OpName::Embedding,
                              .input = Tensor(DType::Int64, {uses}, Fill{.high = 0}),
                              .weight = Tensor(dtype, {1, 1}, Fill()).with_grad(true),
                              .grad_output = random_column(dtype, uses, random),
                              .scale_grad_by_freq = random.chance(0.5)};
    const double scale =
        call.scale_grad_by_freq ? rounded(1.0 / static_cast<double>(uses), dtype) : 1;
    std::vector<double> terms = call.grad_output->values();
    for (double& term : terms) term = rounded(term * scale, dtype);
    const double actual = sum_in_any_order(terms, adding_type(dtype, demanded, random), random);
    RC_ASSERT(is_right(rounded(actual, dtype), oracle_results(call, demanded)[1], 0));
  }
}

bool passes(double actual, const OracleTensor& reference) {
  return compare_values(std::array{actual}, reference).empty();
}

RC_GTEST_PROP(Bounds, ASumTooLongForAToleranceStaysInItsRange, ()) {
  SplitMix random(*any_seed());
  for (int round = 0; round < 5; ++round) {
    const DType dtype = random.pick({DType::BFloat16, DType::Float16});
    const Tensor column = random_column(dtype, random.between(200, 3000), random);
    const OracleTensor output = oracle_results(bag_of_rows(column), Accumulator::Own)[0];
    RC_ASSERT(passes(sum_in_any_order(column.values(), dtype, random), output));
  }
}

TEST(Bounds, ALongSumOfOnesIsNeverNanOrFarOff) {
  const std::string table = R"("weight": {"values": [[1]], "dtype": "bfloat16"})";
  const Case hot_row = embedding_case(R"("input": {"shape": [320], "fill": 0}, )" + table);
  const OracleTensor gradient = oracle_for(hot_row, Accumulator::Default).results.back();
  for (const double right : {256.0, 320.0}) EXPECT_TRUE(passes(right, gradient)) << right;
  for (const double wrong : {double{NAN}, double{INFINITY}, -320.0, 0.0, 128.0, 1024.0}) {
    EXPECT_FALSE(passes(wrong, gradient)) << wrong;
  }
}

TEST(Bounds, ByDefaultOnlyTheTablesGradientMayAddInItsOwnDType) {
  const std::vector<OracleTensor> results = oracle_for(bag_case(R"(
      "input": {"shape": [640], "fill": 0}, "offsets": [0],
      "weight": {"shape": [1, 640], "fill": 1, "dtype": "bfloat16"},
      "per_sample_weights": {"shape": [640], "fill": 1})"),
                                                       Accumulator::Default)
                                                .results;
  for (const OracleTensor& result : results) {
    EXPECT_TRUE(is_right(640, result, 0));
    EXPECT_EQ(is_right(256, result, 0), result.name.tensor == "weight") << label_of(result.name);
  }
}

TEST(Bounds, MaxNormMayAddOnlyFloat32sEpsilon) {
  const Case short_row = embedding_case(
      R"("input": [0], "weight": {"values": [[0.01]], "dtype": "bfloat16"}, "max_norm": 0.005)");
  const OracleTensor output = oracle_for(short_row).results.front();
  EXPECT_TRUE(passes(rounded(0.005, DType::BFloat16), output));
  EXPECT_FALSE(passes(0.0045, output));
}

TEST(Bounds, ShowOneTermDroppedFromALongSum) {
  for (const auto& [dtype, count] :
       {std::pair(DType::BFloat16, 64), {DType::Float16, 1024}, {DType::Float32, 70'000}}) {
    const Tensor ones(dtype, {count, 1}, Fill{.low = 1});
    const OracleTensor output = oracle_results(bag_of_rows(ones), Accumulator::Own)[0];
    EXPECT_TRUE(is_right(count, output, 0));
    EXPECT_FALSE(is_right(count - 1, output, 0)) << name_of(dtype);
  }
}

TEST(Bounds, ShowArithmeticInANarrowerType) {
  SplitMix random(0);
  for (const auto& [dtype, narrower] : {std::pair(DType::Float64, DType::Float32),
                                        {DType::Float32, DType::Float16},
                                        {DType::Float32, DType::BFloat16}}) {
    int shown = 0;
    for (int round = 0; round < 100; ++round) {
      const Tensor column(dtype, {4, 1}, Fill{Pattern::Uniform, -2, 2, random.next()});
      const OracleTensor output = oracle_results(bag_of_rows(column), Accumulator::Own)[0];
      shown += is_right(sum_in_any_order(column.values(), narrower, random), output, 0) ? 0 : 1;
    }
    EXPECT_GE(shown, 97) << name_of(dtype) << " in " << name_of(narrower);
  }
}

TEST(Bounds, MakeTheLossesOfANarrowAccumulatorFindingsOnlyOnDemand) {
  struct Loss {
    Case test_case;
    double right;
    double lossy;
  };
  const std::vector<Loss> losses = {
      {embedding_case(
           R"("input": {"shape": [640], "fill": 0}, "weight": {"values": [[1]], "dtype": "bfloat16"})"),
       640, 256},
      {embedding_case(
           R"("input": {"shape": [3000], "fill": 0}, "weight": {"values": [[1]], "dtype": "half"})"),
       3000, 2048},
      {bag_case(R"("input": [0, 0], "offsets": [0], "mode": "mean", "autograd": "off",
                   "weight": {"values": [[40000]], "dtype": "half"})"),
       40'000, INFINITY},
      {bag_case(R"("input": {"shape": [70000], "fill": 0}, "offsets": [0], "mode": "mean",
                   "autograd": "off", "weight": {"values": [[0.0009765625]], "dtype": "half"})"),
       0x1p-10, 0}};
  for (const Loss& loss : losses) {
    SCOPED_TRACE(text_of(loss.test_case));
    EXPECT_TRUE(oracle_for(loss.test_case).results.back().has_unspecified());
    const OracleTensor demanded = oracle_for(loss.test_case, Accumulator::Float32).results.back();
    EXPECT_TRUE(is_right(loss.right, demanded, 0));
    EXPECT_FALSE(is_right(loss.lossy, demanded, 0));
  }
}

}  // namespace bagcheck::test
