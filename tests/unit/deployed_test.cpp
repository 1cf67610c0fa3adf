// Prepared lookups, group-wise tables and fused optimizers.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "ops/registry.hpp"
#include "shrink/shrink.hpp"
#include "tests/helpers/samples.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

constexpr std::string_view kGroupWise = R"({"op": "quantized_embedding", "input": [1], "bits": 4,
    "weight": {"values": [[1, 1, 1], [1, -8, 7]], "dtype": "int8"}, "group_size": 2,
    "scales": [[1, 2], [3, 4]], "zero_points": [[0, 0], [-1, 2]]})";

/// Two features look up row 0 of one table, so its gradient is [4, 0, 0, 0].
Case trained_with(std::string_view options) {
  return case_from(
      fmt::format(R"({{"op": "table_batched_embedding_bag", "weights": [0, 0, 0, 0, 5, 5, 5, 5],
      "embedding_specs": [[2, 4]], "feature_table_map": [0, 0], "indices": [0, 0], "offsets": [0, 1, 2],
      "grad_output": [[1, 0, 0, 0, 3, 0, 0, 0]], "learning_rate": 1, {}}})",
                  options));
}

void expect_after(const Case& test_case, std::string_view tensor,
                  const std::vector<double>& values) {
  const OracleResult oracle = oracle_for(test_case);
  const OracleTensor& result = *oracle.find({Role::InputAfter, tensor});
  ASSERT_EQ(result.values.size(), values.size()) << tensor;
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    EXPECT_NEAR(result.values[flat], values[flat], 1e-7) << tensor << flat;
    EXPECT_LT(result.tolerance_at(flat), 1e-3);
  }
}

TEST(PreparedLookup, MeetsAConditionByOneOfItsCalls) {
  const Features features = features_for(case_from(R"({"op": "embedding", "call": "prepared",
      "input": [0, 0], "weight": [[1]], "steps": [{"do": "call"}, {"do": "call", "input": []}]})"));
  EXPECT_TRUE(when("indices=0").matches(features));
  EXPECT_TRUE(when("indices=0").matches(features, 1));
  EXPECT_FALSE(when("indices=0").matches(features, 0));
  EXPECT_TRUE(when("calls=2").matches(features, 0));
}

TEST(PreparedLookup, KeepsItsTableAndOptions) {
  const auto complaint = [](std::string_view members) {
    return complaint_of([&] {
      case_from(fmt::format(
          R"({{"op": "embedding", "call": "prepared", "input": [0], "weight": [[1]], {}}})",
          members));
    });
  };
  EXPECT_TRUE(mentions(complaint(R"("max_norm": 1)"), "constant table"));
  EXPECT_TRUE(mentions(complaint(R"("steps": [{"do": "call", "padding_idx": 0}])"),
                       "steps[0]: padding_idx must be"));
  EXPECT_TRUE(
      mentions(complaint(R"("steps": [{"do": "call", "input": [[0]]}])"), "rank and dtype"));
  EXPECT_TRUE(mentions(complaint(R"("steps": [{"do": "backward"}])"), R"(only the step "call")"));
}

TEST(GroupWise, TheLastGroupOfARowMayBeShort) {
  const OracleTensor output = oracle_for(case_from(kGroupWise)).results.front();
  EXPECT_EQ(output.values, (std::vector<double>{6, -21, 20}));
  EXPECT_TRUE(output.tolerance.empty());
}

TEST(GroupWise, ScalesFollowTheColumnsWhenACaseShrinks) {
  const auto fails = [](const Case& each) {
    return when("packed_by=groups").matches(features_for(each));
  };
  EXPECT_EQ(
      text_of(shrink(case_from(kGroupWise), fails, 1000).smallest),
      R"({"op":"quantized_embedding","input":[0],"weight":{"values":[[1]],"dtype":"int8"},"group_size":1,"scales":[[2]]})");
}

TEST(FusedOptimizer, AdagradTakesOneStepForARowThatFeaturesShare) {
  const Case test_case =
      trained_with(R"("optimizer": "adagrad", "momentum1": [9, 1, 1, 1, 2, 2, 2, 2])");
  expect_after(test_case, "momentum1", {25, 1, 1, 1, 2, 2, 2, 2});
  expect_after(test_case, "weights", {-0.8, 0, 0, 0, 5, 5, 5, 5});
}

TEST(FusedOptimizer, RowwiseAdagradAddsTheMeanSquareInEachIteration) {
  const Case test_case =
      trained_with(R"("optimizer": "rowwise_adagrad", "momentum1": [0, 7], "iterations": 2)");
  expect_after(test_case, "momentum1", {8, 7});
  expect_after(test_case, "weights", {-2 - std::sqrt(2.0), 0, 0, 0, 5, 5, 5, 5});
}

TEST(FusedOptimizer, AdamCorrectsByItsStepAndLeavesUnusedRows) {
  const Case test_case = trained_with(R"("optimizer": "adam", "beta1": 0.5, "beta2": 0.5, "step": 1,
      "momentum1": [2, 0, 0, 0, 1, 1, 1, 1], "momentum2": [8, 0, 0, 0, 1, 1, 1, 1])");
  expect_after(test_case, "momentum1", {3, 0, 0, 0, 1, 1, 1, 1});
  expect_after(test_case, "momentum2", {12, 0, 0, 0, 1, 1, 1, 1});
  expect_after(test_case, "step", {2});
  expect_after(test_case, "weights", {-1, 0, 0, 0, 5, 5, 5, 5});
}

}  // namespace
}  // namespace bagcheck::test
