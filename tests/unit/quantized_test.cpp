#include "tests/unit/family_checks.hpp"

namespace bagcheck::test {
namespace {

/// The codes [1, 2] with scale 0.5 and bias -1, and [15, 0] with scale 2 and bias 3.
Case four_bit_case(std::string_view changes = "") {
  return changed(R"({"op": "quantized_embedding_bag", "bits": 4, "input": [0, 1], "offsets": [0],
      "weight": {"dtype": "uint8", "values": [[33, 0, 56, 0, 188], [15, 0, 64, 0, 66]]}})",
                 changes);
}

OracleTensor quantized_output(std::string_view changes) {
  return oracle_for(four_bit_case(changes)).results.at(0);
}

}  // namespace

TEST(Quantized, DecodesPackedBytesExactly) {
  const OracleTensor sum = quantized_output("");
  EXPECT_EQ(sum.values, (std::vector{32.5, 3.0}));
  EXPECT_TRUE(sum.tolerance.empty());
  EXPECT_EQ(quantized_output(R"("mode": "mean")").values, (std::vector{16.25, 1.5}));
  EXPECT_EQ(quantized_output(R"("bits": 2, "input": [0])").values,
            (std::vector{-0.5, -1.0, 0.0, -1.0}));
  EXPECT_EQ(quantized_output(R"("bits": 8, "input": [0],
      "weight": {"dtype": "uint8", "values": [[255, 0, 0, 0, 64, 0, 0, 128, 191]]})")
                .values,
            std::vector{509.0});
}

TEST(Quantized, APrunedRowAddsNothing) {
  EXPECT_EQ(quantized_output(R"("compressed_indices_mapping": {"dtype": "int32", "values": [1, -1]},
      "per_sample_weights": {"dtype": "float32", "values": [2, 5]})")
                .values,
            (std::vector{66.0, 6.0}));
}

TEST(Quantized, PackingMayLoseHalfAStep) {
  for (const auto& [bits, half_step] : {std::pair("8", 0.5), {"4", 8.5}, {"2", 42.5}}) {
    const OracleTensor row = quantized_output(
        std::string(R"("input": [0], "weight": [[0, 7, 100, 255]], "bits": )") + bits);
    EXPECT_EQ(row.values[1], 7);
    EXPECT_GE(row.tolerance[1], half_step);
    EXPECT_LE(row.tolerance[1], half_step * 1.05);
  }
  EXPECT_TRUE(quantized_output(R"("input": [0], "weight": [[1e5, 2e5]])").has_unspecified());
}

TEST(Quantized, NamesTheBrokenRule) {
  for (const auto& [changes, rule] : std::initializer_list<Example>{
           {R"("input": [2])", "index_too_large"},
           {R"("bits": 8)", "short_packed_rows"},
           {R"("compressed_indices_mapping": {"dtype": "int32", "values": [1]})",
            "index_too_large"},
           {R"("compressed_indices_mapping": {"dtype": "int32", "values": [0, 2]})",
            "mapping_out_of_range"},
           {R"("compressed_indices_mapping": {"dtype": "int32", "values": [0, 0, 2]})", "none"}}) {
    EXPECT_EQ(oracle_for(four_bit_case(changes)).validity.broken_rule.name(), rule) << changes;
  }
}

TEST(Quantized, RefusesAFileThatNoCallFits) {
  for (const auto& [changes, complaint] :
       std::initializer_list<Example>{{R"("bits": 3)", "bits must be 8, 4 or 2"},
                                      {R"("call": "module")", "a module needs a floating weight"},
                                      {R"("padding_idx": 0)", "only a module takes"},
                                      {R"("compressed_indices_mapping": [0])", "1-D and int32"}}) {
    EXPECT_TRUE(mentions(complaint_of([&] { four_bit_case(changes); }), complaint));
  }
}

TEST(Quantized, DerivesOnlySoundCases) {
  for (const OperatorSpec* op : {&quantized_embedding_bag::spec(), &quantized_embedding::spec()}) {
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
      const Case original = generated_case(*op, seed);
      if (element_count(original) >= 60) continue;
      ASSERT_EQ(flaw_in_family_of(original), "") << seed;
    }
  }
}

TEST(Quantized, ShrinksToOneIndex) {
  const Case smallest =
      smallest_case_with(quantized_embedding_bag::spec(), "bits=2,pruned_row_used,!invalid");
  // The mapping [-1] alone would stand for none on CUDA.
  EXPECT_TRUE(when("rows=2,columns=4,indices=1,packed_by=caller").matches(features_for(smallest)))
      << text_of(smallest);
}

}  // namespace bagcheck::test
