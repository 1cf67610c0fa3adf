#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

void expect_standings(Case (*make)(std::string_view), Requirement requirement,
                      std::initializer_list<Example> examples) {
  for (const auto& [given, rule] : examples) {
    const Validity validity = oracle_for(make(given)).validity;
    EXPECT_EQ(validity.requirement, requirement) << given;
    EXPECT_EQ(validity.broken_rule.name(), rule) << given;
  }
}

}  // namespace

TEST(Validity, BothOperatorsRefuseBadTablesAndIndices) {
  for (const auto make : {bag_case, embedding_case}) {
    expect_standings(make, Requirement::Refuse,
                     {{R"("input": [0, 3, 1])", "index_too_large"},
                      {R"("input": [0, -1, 1], "padding_idx": -1)", "negative_index"},
                      {R"("padding_idx": 3)", "padding_idx_too_large"},
                      {R"("padding_idx": -4)", "padding_idx_too_negative"},
                      {R"("weight": [1, 2, 3])", "table_rank"},
                      {R"("weight": [[[1]], [[2]], [[3]]])", "table_rank"},
                      {R"("input": {"values": [0, 2, 1], "dtype": "float32"})", "float_input"}});
    expect_standings(make, Requirement::Compute,
                     {{R"("padding_idx": 2)", "none"}, {R"("padding_idx": -3)", "none"}});
  }
}

TEST(Validity, BagsRefuseWhatBreaksTheirOwnRules) {
  expect_standings(
      bag_case, Requirement::Refuse,
      {{R"("weight": {"values": [[1], [2], [3]], "dtype": "int64"})", "integer_table"},
       {R"("offsets": {"values": [0, 1], "dtype": "float32"})", "float_offsets"},
       {R"("input": 0)", "input_rank"},
       {R"("input": [[[0]]], "offsets": null)", "input_rank"},
       {R"("offsets": null)", "missing_offsets"},
       {R"("input": [[0, 1]])", "offsets_with_2d_input"},
       {R"("offsets": [[0, 1]])", "offsets_rank"},
       {R"("offsets": [1, 2])", "first_offset_not_zero"},
       {R"("offsets": [0, 4])", "last_offset_too_large"},
       {R"("input": [], "offsets": [], "include_last_offset": true)", "no_closing_offset"},
       {R"("mode": "max", "sparse": true)", "max_with_sparse"},
       {R"("mode": "max", "scale_grad_by_freq": true)", "max_with_scale_grad_by_freq"},
       {R"("per_sample_weights": [1, 2])", "per_sample_weights_shape"},
       {R"("per_sample_weights": {"values": [1, 2, 3], "dtype": "float64"})",
        "per_sample_weights_dtype"},
       {R"("per_sample_weights": [1, 2, 3], "mode": "mean")", "per_sample_weights_mode"},
       {R"("per_sample_weights": [1, 2, 3], "mode": "max")", "per_sample_weights_mode"}});
}

TEST(Validity, WhatIsDisputedUpstreamIsNotJudged) {
  expect_standings(
      bag_case, Requirement::Disputed,
      {{R"("offsets": [])", "indices_without_bags"},
       {R"("offsets": [0, 2, 1])", "decreasing_offsets"},
       {R"("offsets": [0, -1, 1])", "decreasing_offsets"},
       {R"("offsets": [0, 1, 2], "include_last_offset": true)", "indices_after_closing_offset"}});
}

TEST(Validity, AccidentsAreLeftOpen) {
  expect_standings(
      bag_case, Requirement::Open,
      {{R"("input": {"values": [0, 2, 1], "dtype": "int16"})", "none"},
       {R"("offsets": {"values": [0, 1], "dtype": "uint8"})", "none"},
       {R"("input": {"shape": [2, 0]}, "offsets": null)", "none"},
       {R"("weight": {"shape": [0, 2]}, "input": [], "offsets": [0], "padding_idx": 0)", "none"},
       {R"("weight": {"shape": [1, 0]})", "none"},
       {R"("weight": {"values": [[1], [1], [1]], "strides": [0, 1]}, "max_norm": 1)", "none"},
       {R"("max_norm": -1)", "none"},
       {R"("max_norm": 1, "norm_type": 0)", "none"}});
}

TEST(Validity, WhatPyTorchsOwnKernelsDisagreeOnIsLeftOpen) {
  expect_standings(bag_case, Requirement::Open,
                   {{R"("padding_idx": -1, "per_sample_weights": [1, "nan", 1])", "none"},
                    {R"("mode": "max", "grad_output": [[1, 1], ["inf", 1]])", "none"}});
  expect_standings(bag_case, Requirement::Compute,
                   {{R"("padding_idx": 0, "per_sample_weights": [1, "nan", 1])", "none"},
                    {R"("grad_output": [[1, 1], ["inf", 1]])", "none"}});
}

TEST(Validity, WhatPyTorchDoesNotImplementMayBeComputedOrRefused) {
  for (const auto make : {bag_case, embedding_case}) {
    expect_standings(
        make, Requirement::ComputeOrRefuse,
        {{R"("sparse": true, "scale_grad_by_freq": true)", "none"},
         {R"("sparse": true, "autograd": "twice", "weight": {"values": [[1], [2], [3]], "dtype": "half"})",
          "none"}});
  }
}

}  // namespace bagcheck::test
