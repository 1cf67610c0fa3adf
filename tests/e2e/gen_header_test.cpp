// Tests of <bagcheck/gen.hpp>, which test_packages.py builds against the installed package.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <bagcheck/gen.hpp>

RC_GTEST_PROP(Gen, MembersAgreeWithFeatures, ()) {
  const auto call = *rc::gen::oneOf(bagcheck::gen::embedding_bag(), bagcheck::gen::embedding());
  const auto feature = [&](const char* name) {
    return call.features.count(name) > 0 ? call.features.at(name) : "";
  };
  RC_ASSERT(call.op == feature("op"));
  RC_ASSERT(feature("invalid") == "none");
  RC_ASSERT(call.mode == feature("mode"));
  RC_ASSERT(call.weight.dtype == feature("dtype"));
  RC_ASSERT(call.input.dtype == feature("index_dtype"));
  RC_ASSERT(std::to_string(call.weight.sizes.at(0)) == feature("rows"));
  RC_ASSERT(call.weight.requires_grad == (feature("weight_grad") == "true"));
  RC_ASSERT(call.sparse == (feature("sparse") == "true"));
  RC_ASSERT(call.scale_grad_by_freq == (feature("scale_grad_by_freq") == "true"));
  RC_ASSERT(call.include_last_offset == (feature("include_last_offset") == "true"));
  RC_ASSERT(call.max_norm.has_value() == (feature("max_norm") == "true"));
  RC_ASSERT(call.padding_idx.has_value() == (feature("padding_idx") != "none"));
  RC_ASSERT(call.per_sample_weights.has_value() == (feature("per_sample_weights") == "true"));
  RC_ASSERT(call.grad_output.has_value() == (feature("backward") == "true"));
}

TEST(Gen, ShrinksAsFarAsTheConditionAllows) {
  auto smallest = bagcheck::gen::embedding("columns>4,dtype=bfloat16")(rc::Random(1));
  while (auto smaller = smallest.shrinks().next()) smallest = *smaller;
  EXPECT_EQ(smallest.value().weight.sizes, (std::vector<std::int64_t>{1, 5}));
  EXPECT_EQ(smallest.value().weight.dtype, "bfloat16");
}

TEST(Gen, RefusesAMalformedCondition) {
  EXPECT_THROW(bagcheck::gen::embedding_bag("mode=sun"), std::invalid_argument);
}

TEST(Gen, GivesUpOnAConditionThatNothingMeets) {
  const auto impossible = bagcheck::gen::embedding("mode=max");
  EXPECT_THROW(impossible(rc::Random(1)).value(), rc::GenerationFailure);
}
