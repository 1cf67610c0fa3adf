#include <set>

#include "generate/draw.hpp"
#include "generate/dtypes.hpp"
#include "generate/indices.hpp"
#include "generate/layouts.hpp"
#include "generate/sizes.hpp"
#include "generate/values.hpp"
#include "ops/lookup/generator/sizes.hpp"
#include "ops/lookup/generator/violations.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "query/condition_text.hpp"
#include "run/run.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

Coverage generate(std::uint64_t seed, Size size, std::int64_t count,
                  const std::function<void(const Case&)>& visit) {
  CaseStream stream(for_plain_backend({.seed = seed, .size = size}));
  while (count > 0) {
    for (const Case& test_case : stream.next()) {
      if (count-- > 0) visit(test_case);
    }
  }
  return stream.coverage();
}

std::vector<Case> first_cases(std::uint64_t seed) {
  std::vector<Case> cases;
  generate(seed, Size::Small, 200, [&](const Case& test_case) { cases.push_back(test_case); });
  return cases;
}

/// Each value that a feature has had in a case of `embedding_bag`, and of `embedding`.
class Census {
 public:
  void count(const Case& test_case) {
    const Features features = features_for(test_case);
    const std::int64_t op = features[feature::kOp];
    if (op >= std::ssize(seen_)) return;
    seen_.at(op)[feature::kInvalid.position].insert(features[feature::kInvalid]);
    if (features.has(feature::kInvalid)) return;
    for (const Feature each : all_features()) {
      if (each->is_count()) seen_.at(op)[each->position].insert(features[each]);
    }
  }

  template <typename Value>
  bool has(OpName op, Feature feature, Value value) const {
    return seen_.at(static_cast<std::size_t>(op))[feature->position].contains(
        static_cast<std::int64_t>(value));
  }

 private:
  mutable std::array<std::map<std::size_t, std::set<std::int64_t>>, 2> seen_;
};

void expect_every_threshold(const Census& census) {
  using lookup::SizeAxis;
  for (const auto& [axis, feature] :
       {std::pair<SizeAxis, Feature>(SizeAxis::Columns, feature::kColumns),
        {SizeAxis::Rows, feature::kRows},
        {SizeAxis::Bags, feature::kBags},
        {SizeAxis::BagLength, feature::kBagLength},
        {SizeAxis::Indices, feature::kIndices},
        {SizeAxis::RowUses, feature::kRowUses}}) {
    const bool bags_only = axis == SizeAxis::Bags || axis == SizeAxis::BagLength;
    for (const std::int64_t size : threshold_sizes(axis, Size::All)) {
      SCOPED_TRACE(std::string(feature->name) + " = " + std::to_string(size));
      EXPECT_TRUE(census.has(OpName::EmbeddingBag, feature, size));
      EXPECT_TRUE(bags_only || census.has(OpName::Embedding, feature, size));
    }
  }
}

void expect_full_coverage(std::uint64_t seed) {
  Census census;
  const Coverage coverage =
      generate(seed, Size::All, kDefaultCases, [&](const Case& each) { census.count(each); });
  EXPECT_EQ(coverage.holes, std::vector<std::string>());
  EXPECT_GT(coverage.pairs.valid, 1000);
  EXPECT_EQ(coverage.pairs.covered, coverage.pairs.valid);
  EXPECT_EQ(coverage.triples.covered, coverage.triples.valid);
  for (std::size_t rule = 0; rule < names_of<Rule>().size(); ++rule) {
    const bool disputed = static_cast<Rule>(rule) >= Rule::IndicesWithoutBags;
    EXPECT_EQ(census.has(OpName::EmbeddingBag, feature::kInvalid, rule), !disputed)
        << names_of<Rule>()[rule];
  }
}

}  // namespace

TEST(Generator, GivesTheSameCasesForOneSeedOnly) {
  const std::vector<Case> cases = first_cases(7);
  EXPECT_TRUE(first_cases(7) == cases);
  EXPECT_FALSE(first_cases(8) == cases);
}

TEST(Generator, DefaultRunHasEveryCombinationAndRule) { expect_full_coverage(0); }

TEST(Generator, SoHasARunWithAnotherSeed) { expect_full_coverage(20'260'101); }

TEST(Generator, DefaultRunHasEveryThreshold) {
  Census census;
  generate(0, Size::All, kDefaultCases, [&](const Case& each) { census.count(each); });
  expect_every_threshold(census);
}

TEST(Generator, CrossesMediumAndLargestSizesWithOptions) {
  const std::vector<Condition> wanted = {
      when("bags>15,columns>15,dtype=float32,per_sample_weights,wide_values"),
      when("bags>7,bag_length>32,columns>32,mode=max"),
      when("embedding,indices>64,columns>64,rows>16,sparse"),
      when("bag_length>65536,mode=max,weight_grad"),
      when("bags>65536,mode=mean,padding_idx,scale_grad_by_freq"),
      when("indices>65536,per_sample_weights_grad,sparse"),
      when("embedding,indices>255,columns>1024,weight_grad"),
      when("bag_length>1024,columns>31,mode=mean"),
      when("row_uses>512,rows>1000,columns>15"),
      when("existing_grad,rows>1000,columns>15"),
      when("deterministic,row_uses>1024,columns>15")};
  std::set<std::size_t> seen;
  generate(3, Size::All, kDefaultCases, [&](const Case& test_case) {
    const Features features = features_for(test_case);
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      if (wanted[index].matches(features)) seen.insert(index);
    }
  });
  for (std::size_t index = 0; index < wanted.size(); ++index)
    EXPECT_TRUE(seen.contains(index)) << filter_text(wanted[index]);
}

TEST(Generator, ReportsTheHolesOfAShortRun) {
  const Coverage coverage = generate(0, Size::Small, 50, [](const Case& /*unused*/) {});
  EXPECT_LT(coverage.pairs.covered, coverage.pairs.valid);
  EXPECT_EQ(coverage.holes.size(), Coverage::kListedHoles);
}

TEST(Generator, SmallKeepsItsLimits) {
  const std::vector<Condition> too_large = {when("rows>64"), when("columns>130"), when("bags>6"),
                                            when("bag_length>300"), when("embedding,indices>300")};
  generate(1, Size::Small, kDefaultCases, [&](const Case& test_case) {
    EXPECT_FALSE(any_matches(too_large, features_for(test_case))) << text_of(test_case);
  });
}

TEST(Generator, LargeCasesReadBackFromTheirFiles) {
  generate(2, Size::All, 120, [](const Case& test_case) {
    EXPECT_TRUE(case_from(text_of(test_case)) == test_case) << text_of(test_case);
  });
}

TEST(Generator, BetweenHasBothEndsAtRapidChecksSmallestSize) {
  std::set<std::int64_t> seen;
  for (std::uint64_t seed = 0; seed < 100; ++seed) seen.insert(between(-1, 2)(seed, 0).value());
  EXPECT_EQ(seen, (std::set<std::int64_t>{-1, 0, 1, 2}));
}

TEST(Generator, ChanceHasItsProbability) {
  Draw draw(1);
  const auto hits = [&](double probability) {
    int count = 0;
    for (int trial = 0; trial < 2000; ++trial) count += draw(chance(probability)) ? 1 : 0;
    return count;
  };
  EXPECT_EQ(hits(0), 0);
  EXPECT_NEAR(hits(0.3), 600, 80);
  EXPECT_EQ(hits(1), 2000);
}

RC_GTEST_PROP(Generator, IndicesOfAnySizeAndLayoutStayInTheTable, ()) {
  Draw draw(*any_seed());
  const std::int64_t rows = draw(any_size(64));
  const Shape shape = {draw(any_size(300))};
  const Tensor indices = draw(in_any_layout(index_tensor(draw(any_index_dtype()), shape, rows)));
  RC_ASSERT(rows <= 64);
  RC_ASSERT(indices.count() == shape[0]);
  RC_ASSERT(std::ranges::min(indices.values()) >= 0);
  RC_ASSERT(std::ranges::max(indices.values()) < static_cast<double>(rows));
}

TEST(Generator, ALongSumOfSummableValuesIsExactInEachDType) {
  Draw draw(1);
  for (const DType dtype : kFloatingDTypes) {
    const Tensor terms = draw(summable_tensor(dtype, {5000}, 5000));
    double magnitudes = 0;
    for (const double term : terms.values()) magnitudes += std::abs(term);
    EXPECT_GT(magnitudes, 0);
    EXPECT_LE(magnitudes, 1 / format_of(dtype).unit_roundoff);
  }
}

RC_GTEST_PROP(Generator, AViolationBreaksTheRuleItIsAskedTo, ()) {
  const Case valid = *any_valid_case();
  RC_PRE(when("embedding_bag,indices>0,columns>0").matches(features_for(valid)));
  Draw draw(*any_seed());
  for (int rule = 1; static_cast<Rule>(rule) < Rule::IndicesWithoutBags; ++rule) {
    const lookup::Lookup broken =
        draw(violating(lookup::from_case(valid), static_cast<Rule>(rule)));
    const Validity validity = oracle_for(to_case(broken, *valid.signature)).validity;
    RC_ASSERT(validity.broken_rule.name() == name_of(static_cast<Rule>(rule)));
    RC_ASSERT(validity.requirement == Requirement::Refuse);
  }
}

}  // namespace bagcheck::test
