#include "tests/unit/checks.hpp"

// The right values are worked out by hand, on the table [[1, 2], [3, 4], [5, 6]].
namespace bagcheck::test {
namespace {

constexpr ResultName kCallOutput{};
constexpr ResultName kCallTangent{Role::Tangent, "output"};
constexpr ResultName kCallTableGradient{Role::Gradient, "weight"};
constexpr ResultName kCallWeightsGradient{Role::Gradient, "per_sample_weights"};
constexpr ResultName kCallSecondDerivative{Role::Gradient, "grad_output"};
constexpr ResultName kCallTableAfter{Role::InputAfter, "weight"};

struct CallResult {
  ResultName name;
  Shape shape;
  std::vector<double> values;
};

/// The oracle has these results and no others.
void expect_call_results(const Case& test_case, const std::vector<CallResult>& right,
                         double tolerance = 0) {
  SCOPED_TRACE(text_of(test_case));
  const OracleResult oracle = oracle_for(test_case);
  EXPECT_EQ(oracle.results.size(), right.size());
  for (const auto& [name, shape, values] : right) {
    SCOPED_TRACE(label_of(name));
    const OracleTensor* result = oracle.find(name);
    ASSERT_NE(result, nullptr);
    ASSERT_EQ(result->shape, shape);
    for (std::size_t flat = 0; flat < result->values.size(); ++flat) {
      EXPECT_NEAR(result->values[flat], values.at(flat), tolerance) << "at " << flat;
    }
  }
}

/// The bags {0} and {2, 1}, with the weights 2, 3 and 4.
Case weighted_bags_through(const std::string& call) {
  return bag_case(R"("per_sample_weights": [2, 3, 4], "grad_output": [[1, 2], [10, 20]],
                     "call": ")" +
                  call + '"');
}

TEST(Calls, EachBagKernelGivesItsPartOfTheLookup) {
  const CallResult output{kCallOutput, {2, 2}, {2, 4, 27, 34}};
  const CallResult table{kCallTableGradient, {3, 2}, {2, 4, 40, 80, 30, 60}};
  const CallResult weights{kCallWeightsGradient, {3}, {5, 170, 110}};
  for (const auto& [call, right] : std::vector<std::pair<std::string, std::vector<CallResult>>>{
           {"module", {output, table, weights}},
           {"aten::_embedding_bag", {output, table, weights}},
           {"aten::_embedding_bag_forward_only", {output}},
           {"aten::_embedding_bag_backward", {table}},
           {"aten::_embedding_bag_dense_backward", {table}},
           {"aten::_embedding_bag_sparse_backward", {table}},
           {"aten::_embedding_bag_per_sample_weights_backward", {weights}}}) {
    expect_call_results(weighted_bags_through(call), right);
  }
}

TEST(Calls, ABackwardKernelDecidesTheFormOfItsGradient) {
  const Case dense = embedding_case(
      R"("call": "aten::embedding_dense_backward", "sparse": true, "scale_grad_by_freq": true,
         "grad_output": [[1, 2], [3, 4], [5, 6]])");
  expect_call_results(dense, {{kCallTableGradient, {3, 2}, {1, 2, 0, 0, 4, 5}}});
  EXPECT_FALSE(oracle_for(dense).results.front().sparse);

  const Case sparse =
      embedding_case(R"("call": "aten::embedding_sparse_backward", "padding_idx": 0)");
  expect_call_results(sparse, {{kCallTableGradient, {3, 2}, {0, 0, 0, 0, 2, 2}}});
  EXPECT_TRUE(oracle_for(sparse).results.front().sparse);
}

TEST(Calls, TheRenormKernelReturnsTheRescaledTable) {
  const std::vector<double> table = {1, 2, 1.5, 2, 5, 6};
  expect_call_results(
      embedding_case(R"("call": "aten::embedding_renorm_", "input": [0, 1], "max_norm": 2.5)"),
      {{kCallOutput, {3, 2}, table}, {kCallTableAfter, {3, 2}, table}}, 1e-6);
}

TEST(Calls, ABackwardKernelIsSentAuxiliaryOutputsInPyTorchsForm) {
  const Case called = as_called(bag_case(
      R"("call": "aten::_embedding_bag_dense_backward", "mode": "max", "input": [0, 2, 1, 0],
         "weight": [[1, 2], [7, 4], [5, 6]], "padding_idx": -3)"));
  EXPECT_EQ(called.tensor("offset2bag")->values(), (std::vector<double>{0, 1, 1, 1}));
  EXPECT_EQ(called.tensor("bag_size")->values(), (std::vector<double>{0, 2}));
  EXPECT_EQ(called.tensor("max_indices")->values(), (std::vector<double>{-1, -1, 1, 2}));
}

TEST(Transforms, BothDerivativesAreTheTransposeOfBackward) {
  const std::string options = R"("padding_idx": 0, "scale_grad_by_freq": true,
                                 "weight_tangent": [[10, 20], [30, 40], [50, 60]],)";
  const CallResult output{kCallOutput, {3, 2}, {1, 2, 5, 6, 5, 6}};
  const std::vector<double> moved = {0, 0, 25, 30, 25, 30};
  expect_call_results(embedding_case(options + R"("transform": "jvp")"),
                      {output, {kCallTangent, {3, 2}, moved}});
  expect_call_results(embedding_case(options + R"("transform": "double_backward")"),
                      {output,
                       {kCallTableGradient, {3, 2}, {0, 0, 0, 0, 1, 1}},
                       {kCallSecondDerivative, {3, 2}, moved}});
}

TEST(Transforms, TheTangentOfABagFollowsItsMode) {
  const std::string jvp =
      R"("transform": "jvp", "weight_tangent": [[10, 20], [30, 40], [50, 60]],)";
  expect_call_results(
      bag_case(jvp + R"("mode": "mean")"),
      {{kCallOutput, {2, 2}, {1, 2, 4, 5}}, {kCallTangent, {2, 2}, {10, 20, 40, 50}}});
  expect_call_results(
      bag_case(jvp + R"("mode": "max", "weight": [[1, 2], [7, 4], [5, 6]])"),
      {{kCallOutput, {2, 2}, {1, 2, 7, 6}}, {kCallTangent, {2, 2}, {10, 20, 30, 60}}});
  // By the product rule, the second bag has 3 * 50 + 4 * 30 + 0 * 5 - 1 * 3 in its first column.
  expect_call_results(
      bag_case(jvp +
               R"("per_sample_weights": [2, 3, 4], "per_sample_weights_tangent": [1, 0, -1])"),
      {{kCallOutput, {2, 2}, {2, 4, 27, 34}}, {kCallTangent, {2, 2}, {21, 42, 267, 336}}});
}

TEST(Transforms, EachSampleCountsItsOwnFrequencies) {
  const std::string samples = R"("input": [[0, 2], [2, 2]], "scale_grad_by_freq": true,)";
  const CallResult output{kCallOutput, {2, 2, 2}, {1, 2, 5, 6, 5, 6, 5, 6}};
  expect_call_results(embedding_case(samples + R"("transform": "vmap")"),
                      {output, {kCallTableGradient, {3, 2}, {1, 1, 0, 0, 2, 2}}});
  expect_call_results(
      embedding_case(samples + R"("transform": "per_sample_grad")"),
      {output, {kCallTableGradient, {2, 3, 2}, {1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1}}});
}

TEST(Transforms, EachSampleReadsItsOwnTable) {
  const std::string tables = R"("transform": "vmap", "weight": [[[1], [2]], [[4], [8]]],)";
  expect_call_results(
      bag_case(tables + R"("vmap_over": "weight", "input": [0, 1, 1])"),
      {{kCallOutput, {2, 2, 1}, {1, 4, 4, 16}}, {kCallTableGradient, {2, 2, 1}, {1, 2, 1, 2}}});
  expect_call_results(
      embedding_case(tables + R"("vmap_over": "both", "input": [[1], [0]], "padding_idx": 0)"),
      {{kCallOutput, {2, 1, 1}, {2, 4}}, {kCallTableGradient, {2, 2, 1}, {0, 1, 0, 0}}});
  const Case outside = embedding_case(tables + R"("vmap_over": "both", "input": [[0], [-1]])");
  EXPECT_EQ(oracle_for(outside).validity.requirement, Requirement::Refuse);
}

TEST(Transforms, AutocastChangesNothing) {
  const Case test_case = bag_case(R"("transform": "autocast")");
  expect_call_results(test_case, {{kCallOutput, {2, 2}, {1, 2, 8, 10}},
                                  {kCallTableGradient, {3, 2}, {1, 1, 1, 1, 1, 1}}});
  EXPECT_EQ(oracle_for(test_case).results.front().dtype, DType::Float32);
}

TEST(Transforms, HolesAreNotReadAndGetNoGradient) {
  const std::string jagged = R"("transform": "jagged", "input": [1, 0, 1, 2, 2],
                                "jagged_offsets": [1, 3, 5], "jagged_lengths": [1, 2])";
  expect_call_results(embedding_case(jagged), {{kCallOutput, {3, 2}, {1, 2, 5, 6, 5, 6}},
                                               {kCallTableGradient, {3, 2}, {1, 1, 0, 0, 2, 2}}});
  expect_call_results(
      bag_case(jagged + R"(, "offsets": null, "per_sample_weights": [9, 2, 9, 3, 4])"),
      {{kCallOutput, {2, 2}, {2, 4, 35, 42}},
       {kCallTableGradient, {3, 2}, {2, 2, 0, 0, 7, 7}},
       {kCallWeightsGradient, {5}, {0, 3, 0, 11, 11}}});
}

TEST(Transforms, ARefusalIsRightOnlyWhereTheCpuHasNoRule) {
  using enum Requirement;
  for (const auto& [test_case, requirement] : std::vector<std::pair<Case, Requirement>>{
           {embedding_case(R"("transform": "jvp")"), Compute},
           {bag_case(R"("transform": "jvp")"), ComputeOrRefuse},
           {bag_case(R"("transform": "double_backward")"), ComputeOrRefuse},
           {embedding_case(R"("transform": "vmap", "sparse": true)"), Compute},
           {embedding_case(R"("transform": "vmap", "max_norm": 1)"), ComputeOrRefuse},
           {embedding_case(R"("transform": "per_sample_grad", "sparse": true)"), ComputeOrRefuse},
           {embedding_case(R"("transform": "jagged", "jagged_offsets": [0, 3])"), Compute}}) {
    EXPECT_EQ(oracle_for(test_case).validity.requirement, requirement) << text_of(test_case);
  }
}

TEST(TableDTypes, OnlyEmbeddingReadsATableThatIsNotFloating) {
  const std::string integers = R"("weight": {"values": [[16777217], [0], [-3]], "dtype": "int32"})";
  expect_call_results(embedding_case(integers), {{kCallOutput, {3, 1}, {16777217, -3, -3}}});
  EXPECT_EQ(oracle_for(bag_case(integers)).validity.requirement, Requirement::Refuse);

  // A complex result has its two parts in a last dimension.
  expect_call_results(
      embedding_case(
          R"("input": [1, 1], "grad_output": {"values": [[1], [2]], "imag": [[10], [20]]},
          "weight": {"values": [[1], [2]], "imag": [[3], [4]], "dtype": "complex64",
                     "requires_grad": true})"),
      {{kCallOutput, {2, 1, 2}, {2, 4, 2, 4}}, {kCallTableGradient, {2, 1, 2}, {0, 0, 3, 30}}});
}

TEST(Calls, AComplexGradientThatIsNotFiniteIsOpenInBothParts) {
  const OracleResult oracle = oracle_for(embedding_case(R"("input": [0], "grad_output": [["inf"]],
      "weight": {"values": [[1]], "dtype": "complex64", "requires_grad": true})"));
  EXPECT_EQ(oracle.find(kCallTableGradient)->tolerance,
            (std::vector<double>{kUnspecified, kUnspecified}));
}

TEST(Calls, ATangentIsNotHeldToAWiderAccumulator) {
  const PreparedCase prepared(bag_case(R"("transform": "jvp", "mode": "sum",
      "weight": {"values": [[1], [2], [3]], "dtype": "float16"},
      "weight_tangent": [[0.77], [1.83], [0.11]])"));
  EXPECT_EQ(prepared.oracle(Accumulator::Float32).find(kCallTangent)->tolerance,
            prepared.oracle(Accumulator::Own).find(kCallTangent)->tolerance);
}

TEST(Calls, ArgumentsThatDoNotFitAreRefusedWithTheReason) {
  for (const Example& example : std::initializer_list<Example>{
           {R"("call": "module", "transform": "vmap")", "is not modelled under vmap"},
           {R"("call": "aten::_embedding_bag", "max_norm": 1)", "aten::embedding_renorm_"},
           {R"("call": "aten::_embedding_bag_backward", "input": [0, 3])", "only a valid forward"},
           {R"("call": "aten::_embedding_bag_per_sample_weights_backward")", "needs per_sample"},
           {R"("vmap_over": "both")", R"(vmap_over does not go with the transform "none")"},
           {R"("transform": "jvp", "weight_tangent": [1])", "needs a weight of its shape"},
           {R"("transform": "jvp", "grad_output": [[1, 1], [1, 1]])", "and no grad_output"},
           {R"("transform": "jvp", "autograd": "off")", "needs an argument that requires grad"},
           {R"("transform": "jagged", "offsets": null)", "needs jagged_offsets"}}) {
    EXPECT_TRUE(mentions(complaint_of([&] { bag_case(example.given); }), example.expected));
  }
}

}  // namespace
}  // namespace bagcheck::test
