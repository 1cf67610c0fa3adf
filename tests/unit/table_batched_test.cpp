#include "tests/unit/family_checks.hpp"

namespace bagcheck::test {
namespace {

/// The tables [[1], [2]] and [[3, 4]], and three features with two bags each.
Case batched_case(std::string_view changes = "") {
  return changed(R"({"op": "table_batched_embedding_bag", "weights": [1, 2, 3, 4],
      "embedding_specs": [[2, 1], [1, 2]], "feature_table_map": [0, 1, 0],
      "indices": [0, 1, 0, 0, 1], "offsets": [0, 2, 2, 3, 4, 4, 5]})",
                 changes);
}

using BatchedResults = std::vector<std::vector<double>>;

BatchedResults batched_results(std::string_view changes) {
  BatchedResults results;
  for (const OracleTensor& result : oracle_for(batched_case(changes)).results) {
    results.push_back(result.values);
  }
  return results;
}

}  // namespace

TEST(TableBatched, FeaturesStandSideBySideAndShareTheirTablesGradient) {
  EXPECT_EQ(batched_results(""), (BatchedResults{{3, 3, 4, 0, 0, 3, 4, 2}, {1, 2, 2, 2}}));
}

TEST(TableBatched, AWeightedMeanDividesTheStepAndTheGradientOfTheSampleWeights) {
  EXPECT_EQ(batched_results(R"("pooling_mode": "mean", "per_sample_weights": [2, 4, 1, 1, 1],
                               "learning_rate": 0.5, "feature_requires_grad": [1, 0, 1])"),
            (BatchedResults{{5, 3, 4, 0, 0, 3, 4, 2}, {0.5, 0.5, 2, 3}, {0.5, 1, 0, 0, 2}}));
}

TEST(TableBatched, VariableBatchesGoByRankAndThenByFeature) {
  EXPECT_EQ(batched_results(R"("batch_size_per_feature_per_rank": [[2, 0], [1, 1], [0, 2]])").at(0),
            (std::vector<double>{3, 0, 3, 4, 3, 4, 0, 2}));
}

TEST(TableBatched, InferenceDecodesAndRemaps) {
  EXPECT_EQ(batched_results(
                R"("autograd": "off", "table_bits": [16, 4], "index_remapping": [[1, -1], [0, 0]],
                "scale_bias": {"dtype": "float16", "values": [[9, 9], [9, 9], [0.5, -1]]})"),
            (BatchedResults{{2, 0.5, 1, 0, 0, 0.5, 1, 0}}));
}

TEST(TableBatched, NamesTheBrokenRule) {
  for (const auto& [changes, rule] :
       std::initializer_list<Example>{{R"("indices": [0, 1, 1, 0, 1])", "index_too_large"},
                                      {R"("offsets": [0, 5])", "offsets_count"},
                                      {R"("offsets": [0, 2, 1, 5])", "decreasing_offsets"},
                                      {R"("pooling_mode": "none")", "mixed_widths_unpooled"}}) {
    const Validity fused =
        oracle_for(batched_case(std::string(changes) + R"(, "learning_rate": 1)")).validity;
    EXPECT_EQ(fused.broken_rule.name(), rule);
    EXPECT_EQ(fused.requirement, Requirement::Refuse);
    EXPECT_EQ(oracle_for(batched_case(changes)).validity.requirement, Requirement::Disputed);
  }
}

TEST(TableBatched, RefusesAFileWhoseArgumentsDoNotFit) {
  for (const auto& [changes, complaint] : std::initializer_list<Example>{
           {R"("weights": [1])", "the 4 elements of all tables"},
           {R"("embedding_specs": [2, 2])", "in the shape [n, 2]"},
           {R"("feature_table_map": [2])", "from 0 to 1"},
           {R"("table_bits": [32, 32])", R"("autograd": "off")"},
           {R"("table_bits": [8, 8], "autograd": "off")", "scale_bias must be float16"},
           {R"("grad_output": [[1]])", "in the shape [2, 4]"}}) {
    EXPECT_TRUE(mentions(complaint_of([&] { batched_case(changes); }), complaint));
  }
}

TEST(TableBatched, DerivesOnlySoundCases) {
  for (std::uint64_t seed = 0; seed < 70; ++seed) {
    const Case original = generated_case(table_batched_embedding_bag::spec(), seed);
    if (element_count(original) >= 150) continue;
    ASSERT_EQ(flaw_in_family_of(original), "") << seed;
  }
}

TEST(TableBatched, ShrinksToWhatTheFaultNeeds) {
  const Case smallest = smallest_case_with(table_batched_embedding_bag::spec(),
                                           "compute_kernel=fused,shared_table,backward,!invalid");
  EXPECT_TRUE(
      when("tables=1,features=2,rows=1,columns=4,bags=1,indices=2").matches(features_for(smallest)))
      << text_of(smallest);
}

TEST(ShardedEmbedding, DerivesOnlySoundCases) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const Case original = generated_case(sharded_embedding::spec(), seed);
    if (element_count(original) >= 40) continue;
    ASSERT_EQ(flaw_in_family_of(original), "") << seed;
  }
}

}  // namespace bagcheck::test
