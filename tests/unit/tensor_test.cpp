#include "core/tensor.hpp"

#include "support/split_mix.hpp"
#include "support/text.hpp"
#include "tests/unit/checks.hpp"

namespace bagcheck::test {

using Reals = std::vector<double>;

TEST(View, IsClassifiedByItsStrides) {
  for (const auto& [view, layout] :
       std::vector<std::pair<View, Layout>>{{{{3, 1}}, Layout::Contiguous},
                                            {{{3, 1}, 2}, Layout::Offset},
                                            {{{6, 2}}, Layout::Strided},
                                            {{{4, 1}}, Layout::Gapped},
                                            {{{1, 2}}, Layout::Transposed},
                                            {{{0, 1}}, Layout::Broadcast},
                                            {{{2, 1}}, Layout::Broadcast}}) {
    EXPECT_EQ(layout_of({2, 3}, view), layout) << shape_text(view.strides);
  }
  EXPECT_EQ(layout_of({1, 3}, {{99, 1}}), Layout::Contiguous);
}

RC_GTEST_PROP(View, HasTheLayoutThatWasAskedForAlsoAfterResizing, ()) {
  SplitMix random(*any_seed());
  const auto layout = static_cast<Layout>(random.between(0, 5));
  Shape shape;
  Shape resized;
  for (auto rank = random.between(2, 4); rank > 0; --rank) {
    shape.push_back(random.between(2, 5));
    resized.push_back(random.between(2, 5));
  }
  const View view = view_with_layout(shape, layout, random.next());
  RC_ASSERT(name_of(layout_of(shape, view)) == name_of(layout));
  RC_ASSERT(name_of(layout_of(resized, restrided(shape, view, resized))) == name_of(layout));
}

TEST(Tensor, MarksTheGapsOfFloatingStorage) {
  const Tensor tensor(DType::Float16, {2, 2}, Reals{1, 2, 3, 4});
  EXPECT_EQ(tensor.with_view({{3, 1}, 1}).storage(), (Reals{kGapMarker, 1, 2, kGapMarker, 3, 4}));
  EXPECT_EQ(tensor.with_view({{1, 2}}).storage(), (Reals{1, 3, 2, 4}));
  for (const DType dtype : kFloatingDTypes) EXPECT_EQ(rounded(kGapMarker, dtype), kGapMarker);
}

TEST(Tensor, FillsTheGapsOfIndicesWithValidOnes) {
  const Tensor tensor(DType::Int32, {3}, Reals{5, 7, 6});
  EXPECT_EQ(tensor.with_view({{2}, 1}).storage(), (Reals{0, 5, 5, 7, 7, 6}));
}

TEST(Tensor, HoldsOnlyValuesThatItsDTypeAndViewCan) {
  EXPECT_EQ(Tensor(DType::BFloat16, {1}, Reals{257}).values(), Reals{256});
  const Tensor tensor(DType::Float32, {2, 2}, Reals{1, 2, 3, 4});
  EXPECT_EQ(tensor.with_view({{0, 1}}).values(), (Reals{3, 4, 3, 4}));
}

TEST(Tensor, KeepsItsLayoutWhenSlicesAreTaken) {
  const Tensor tensor = Tensor(DType::Float32, {2, 3}, Reals{1, 2, 3, 4, 5, 6}).with_view({{1, 2}});
  const Tensor taken = tensor.taken(1, std::array<std::int64_t, 2>{2, 0});
  EXPECT_EQ(taken.values(), (Reals{3, 1, 6, 4}));
  EXPECT_EQ(taken.layout(), Layout::Transposed);
}

// Stored cases and golden files depend on these values: a change here breaks users' files.
TEST(Fill, NeverChanges) {
  EXPECT_EQ(SplitMix(0).next(), 0xe220a8397b1dcdaf);
  EXPECT_EQ(digest_of("foobar"), 0x85944171f73967e8);
  const auto values = [](const Fill& fill, int count) {
    return expand(fill, count, DType::Float64);
  };
  EXPECT_EQ(values({Pattern::Arange, 2, 4}, 5), (Reals{2, 3, 4, 2, 3}));
  EXPECT_EQ(values({Pattern::Integers, -8, 8, 7}, 6), (Reals{-2, -8, 7, 1, -1, -4}));
  EXPECT_EQ(values({Pattern::Integers, 1, 9, 7, 0.5}, 6), (Reals{4, 0, 5, 5, 2, 0}));
  EXPECT_EQ(values({Pattern::Steps, 1, 3, 7}, 6), (Reals{0, 2, 3, 6, 8, 10}));
  EXPECT_EQ(values({Pattern::Uniform, -2, 2, 7}, 2),
            (Reals{-0.44068100643491404, -1.9328468218873756}));
  EXPECT_EQ(values({Pattern::Normal, 0, 2, 7}, 2), (Reals{-2.0019082052633808, 2.667080732173956}));
}

}  // namespace bagcheck::test
