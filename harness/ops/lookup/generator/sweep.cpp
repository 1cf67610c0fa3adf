#include "ops/lookup/generator/sweep.hpp"

#include <algorithm>

namespace bagcheck::lookup {
namespace {

constexpr std::int64_t kLargestSparseGradient = std::int64_t{1} << 25;

/// The choices that a kind of target needs.
struct Needs {
  const ChoiceSpace& space;

  ChoiceSet operator()(const LargeAxis& large) const {
    return values_of(space, Choice::SizeClass, large.axis);
  }
  ChoiceSet operator()(Rule /*rule*/) const { return {}; }
  ChoiceSet operator()(ParallelViolation /*violation*/) const {
    return values_of(space, Choice::SizeClass, SizeClass::Medium) |
           values_of(space, Choice::MaxNorm, false);
  }
  ChoiceSet operator()(Valid /*tag*/) const { return {}; }
  ChoiceSet operator()(Difference /*difference*/) const {
    return values_of(space, Choice::SizeClass, SizeClass::Small);
  }
  ChoiceSet operator()(Unimplemented /*tag*/) const {
    return values_of(space, Choice::ScaleGradByFreq, true);
  }
  ChoiceSet operator()(const ModelShape& shape) const {
    const ChoiceSet half = values_of(space, Choice::DType, DType::Float16, DType::BFloat16);
    const ChoiceSet single = values_of(space, Choice::DType, DType::Float32);
    ChoiceSet needs = values_of(space, Choice::SizeClass, SizeClass::Medium) |
                      values_of(space, Choice::MaxNorm, false) |
                      values_of(space, Choice::Autograd, Autograd::Once) |
                      values_of(space, Choice::Values, Values::Integers, Values::Negative);
    if (shape.dtypes != TableDTypes::Float32) needs |= half;
    if (shape.dtypes != TableDTypes::Half) needs |= single;
    for (const Choice layout : {Choice::WeightLayout, Choice::InputLayout, Choice::OffsetsLayout,
                                Choice::SampleWeightsLayout, Choice::GradOutputLayout}) {
      needs |= values_of(space, layout, Layout::Contiguous);
    }
    // A sparse gradient has a row for each index.
    const MediumSizes& sizes = shape.sizes;
    if (sizes.bags * sizes.bag_length * sizes.columns > kLargestSparseGradient) {
      needs |= values_of(space, Choice::Sparse, false);
    }
    return needs;
  }
  ChoiceSet operator()(const HugeTable& /*table*/) const {
    return values_of(space, Choice::SizeClass, SizeClass::Small) |
           values_of(space, Choice::DType, DType::Float16, DType::BFloat16) |
           values_of(space, Choice::WeightLayout, Layout::Contiguous) |
           values_of(space, Choice::Autograd, Autograd::Once) |
           values_of(space, Choice::Values, Values::Integers);
  }
};

/// A fast path may be taken only without any option.
ChoiceSet without_options(const ChoiceSpace& space) {
  const auto is = [&](Choice choice, auto value) { return values_of(space, choice, value); };
  return is(Choice::Mode, Mode::Sum) | is(Choice::Sparse, false) |
         is(Choice::ScaleGradByFreq, false) | is(Choice::Padding, Padding::None) |
         is(Choice::SampleWeights, false) | is(Choice::IncludeLastOffset, false) |
         is(Choice::MaxNorm, false) | is(Choice::Grads, Grads::Weight) | is(Choice::IndexDType, 0);
}

/// The largest size of the axis, once for each family of kernels, in a dtype that can count so far.
void add_largest_targets(const ChoiceSpace& space, SizeAxis axis, Size size,
                         std::vector<Target>& targets) {
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  const bool small = size == Size::Small;
  const LargeAxis largest{
      axis, small ? small_limit(axis) : std::ranges::max(threshold_sizes(axis, size))};
  for (const ChoiceSet& family :
       {without_options(space),
        is(Choice::Sparse, true) | is(Choice::SampleWeights, true) | is(Choice::Grads, Grads::Both),
        is(Choice::Mode, Mode::Mean) | is(Choice::ScaleGradByFreq, true) |
            values_except(space, Choice::Padding, Padding::None),
        is(Choice::Mode, Mode::Max)}) {
    const ChoiceSet possible = family & space.everything();
    if (possible.none()) continue;
    targets.push_back({largest,
                       possible | is(Choice::DType, DType::Float32, DType::Float64) |
                           is(Choice::Values, Values::Integers),
                       Turn::Soon});
  }
}

/// Empty bags among a few tiles of indices, for each mode. About half have one on a tile's edge.
void add_tile_edge_targets(const ChoiceSpace& space, std::vector<Target>& targets) {
  const ChoiceSet ragged = values_of(space, Choice::EmptyBag, EmptyBag::Middle);
  if ((ragged & space.everything()).none()) return;
  const ChoiceSet plain = values_of(space, Choice::Values, Values::Integers) |
                          values_of(space, Choice::OffsetsLayout, Layout::Contiguous);
  for (const Mode mode : {Mode::Sum, Mode::Mean, Mode::Max}) {
    for (const std::int64_t indices : {257, 513, 1025}) {
      targets.insert(targets.end(), 5,
                     {LargeAxis{SizeAxis::Indices, indices},
                      ragged | plain | values_of(space, Choice::Mode, mode)});
    }
  }
}

void add_rule_targets(const ChoiceSpace& space, Rule rule, std::vector<Target>& targets) {
  // Each kernel checks indices and offsets for itself; the frontend checks the rest once.
  const bool per_kernel = rule == Rule::IndexTooLarge || rule == Rule::NegativeIndex ||
                          rule == Rule::FirstOffsetNotZero || rule == Rule::LastOffsetTooLarge;
  if (per_kernel) targets.insert(targets.end(), 6, {ParallelViolation{rule}});
  const auto last = static_cast<std::size_t>(per_kernel ? Choice::SizeClass : Choice::DType);
  for (std::size_t choice = 0; choice <= last; ++choice) {
    for (std::size_t value = 0; value < space.dimensions()[choice].weights.size(); ++value) {
      const ChoiceSet pinned = ChoiceSet().set(space.bit(choice, value));
      if ((pinned & space.everything()).any()) targets.push_back({rule, pinned});
    }
  }
}

/// Those that `--size` adds to a default run come early, as they are what was asked for.
void add_model_targets(const ChoiceSpace& space, OpName op, Size size,
                       std::vector<Target>& targets) {
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  const ChoiceSet dense = is(Choice::Sparse, false);
  std::vector<ChoiceSet> kernels = {
      dense | is(Choice::Mode, Mode::Sum) | is(Choice::ScaleGradByFreq, false),
      is(Choice::Sparse, true), is(Choice::Grads, Grads::None)};
  if (op == OpName::EmbeddingBag) {
    kernels.back() |= is(Choice::Mode, Mode::Mean);
    // Indices of 32 bits invite address arithmetic in 32 bits.
    kernels.push_back(is(Choice::Mode, Mode::Max) | is(Choice::IndexDType, 1));
  }
  for (const ModelShape& shape : model_shapes(op, size)) {
    const Turn turn = shape.size == Size::All ? Turn::Last : Turn::Early;
    if (shape.options == Options::Plainest || size > Size::All)
      targets.push_back({shape, without_options(space), turn});
    if (shape.options == Options::Plainest) continue;
    for (const ChoiceSet& kernel :
         std::span(kernels).first(shape.options == Options::AnySum ? 1 : kernels.size()))
      targets.push_back({shape, kernel, turn});
  }
}

/// Each dimension's first value, as far as that is possible and leaves something to test.
ChoiceSet plainest_choices(const ChoiceSpace& space) {
  ChoiceSet plain = space.avoiding(space.everything(), space.masking() | space.costly());
  for (std::size_t dimension = 0; dimension < space.dimensions().size(); ++dimension) {
    const ChoiceSet first = ChoiceSet().set(space.bit(dimension, space.value_in(plain, dimension)));
    plain = space.narrowed(space.pinned(plain, first)).value_or(plain);
  }
  return plain;
}

/// One case for each choice that masks others, and that covering cases therefore avoid.
std::vector<ChoiceSet> masking_choices(const ChoiceSpace& space, OpName op) {
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  const ChoiceSet padded = values_except(space, Choice::Padding, Padding::None);
  const ChoiceSet non_finite =
      is(Choice::Values, Values::NonFinite) | is(Choice::SizeClass, SizeClass::Small);
  std::vector<ChoiceSet> all = {
      is(Choice::SizeClass, SizeClass::NoIndices),
      is(Choice::SizeClass, SizeClass::NoColumns) | is(Choice::MaxNorm, true),
      is(Choice::Autograd, Autograd::Off) | is(Choice::WeightLayout, Layout::Broadcast)};
  if (op == OpName::Embedding) {
    all.insert(all.end(), {is(Choice::InputRank, 0), non_finite});
    return all;
  }
  all.insert(
      all.end(),
      {is(Choice::SizeClass, SizeClass::NoBags),
       is(Choice::InputLayout, Layout::Broadcast) | padded,
       is(Choice::Grads, Grads::SampleWeights) | is(Choice::OffsetsLayout, Layout::Broadcast),
       non_finite | is(Choice::Mode, Mode::Sum),
       non_finite | is(Choice::Mode, Mode::Max) | is(Choice::Grads, Grads::None)});
  return all;
}

/// What the covering cases at the start of a run leave out: refusals, a repeated shape, masking
/// choices and the largest sizes.
void add_early_targets(const ChoiceSpace& space, OpName op, std::span<const Rule> rules, Size size,
                       std::vector<Target>& targets) {
  const auto is = [&](Choice choice, auto... values) {
    return values_of(space, choice, values...);
  };
  const auto add = [&](auto what, const ChoiceSet& pinned) {
    targets.push_back({what, pinned, Turn::Early});
  };
  targets.push_back({Valid(), plainest_choices(space), Turn::First});
  const bool bagged = op == OpName::EmbeddingBag;
  const ChoiceSet small = is(Choice::SizeClass, SizeClass::Small);
  for (const Rule rule : rules) {
    // Mean is the default mode, and so the one that a call has by mistake.
    add(rule, rule == Rule::SampleWeightsMode ? small | is(Choice::Mode, Mode::Mean) : small);
    if (rule == Rule::IndexTooLarge)
      targets.push_back({ParallelViolation{rule}, without_options(space), Turn::Second});
    // Max has a kernel of its own.
    if (rule == Rule::IndexTooLarge && bagged) add(rule, small | is(Choice::Mode, Mode::Max));
  }
  for (const ChoiceSet& choices : masking_choices(space, op)) add(Valid(), choices);
  const ChoiceSet with_bags_of_their_own = is(Choice::InputRank, 1) | is(Choice::Mode, Mode::Mean) |
                                           values_except(space, Choice::Padding, Padding::None);
  add(Difference::Contents, bagged ? with_bags_of_their_own : ChoiceSet());
  if (bagged) add(Difference::Padding, {});
  if (size == Size::Small || !bagged) return;
  for (const SizeAxis axis : {SizeAxis::Bags, SizeAxis::Columns}) {
    add(LargeAxis{axis, std::ranges::max(threshold_sizes(axis, size))},
        is(Choice::Values, Values::Integers));
  }
}

bool is_costly(const Target& target) {
  const auto* large = std::get_if<LargeAxis>(&target.what);
  return (large != nullptr && large->size > 1025) || std::holds_alternative<HugeTable>(target.what);
}

}  // namespace

std::optional<ChoiceSet> Target::allowed_in(const ChoiceSpace& space) const {
  const ChoiceSet empty = values_of(space, Choice::SizeClass, SizeClass::NoIndices,
                                    SizeClass::NoBags, SizeClass::NoColumns);
  const ChoiceSet usable = space.everything() & ~(empty & ~pinned);
  const auto needed =
      space.narrowed(space.pinned(std::holds_alternative<Valid>(what) ? usable : usable & ~empty,
                                  std::visit(Needs{space}, what)));
  if (!needed) return std::nullopt;
  const ChoiceSet allowed = space.narrowed(space.pinned(*needed, pinned)).value_or(*needed);
  return space.avoiding(allowed, space.masking() & ~pinned);
}

std::vector<Target> targets_of(const ChoiceSpace& space, OpName op, std::span<const Rule> rules,
                               Size size) {
  std::vector<Target> targets;
  for (const SizeAxis axis : {SizeAxis::Columns, SizeAxis::Rows, SizeAxis::Bags,
                              SizeAxis::BagLength, SizeAxis::Indices, SizeAxis::RowUses}) {
    if ((values_of(space, Choice::SizeClass, axis) & space.everything()).none()) continue;
    for (const std::int64_t threshold : threshold_sizes(axis, size)) {
      // Between the sizes of exploration and those of covering, options would seldom meet.
      const std::size_t repeats = threshold > 512 && threshold < 4000 ? 3 : 1;
      targets.insert(targets.end(), repeats, {LargeAxis{axis, threshold}});
    }
    // Covering takes only the rows so far.
    if (axis != SizeAxis::Rows) add_largest_targets(space, axis, size, targets);
  }
  if (size != Size::Small) add_tile_edge_targets(space, targets);
  for (const Rule rule : rules) add_rule_targets(space, rule, targets);
  for (const Grads grads : {Grads::None, Grads::Weight, Grads::Both}) {
    const ChoiceSet pinned = values_of(space, Choice::Grads, grads);
    for (int difference = 0; difference < kDifferences; ++difference) {
      targets.insert(targets.end(), 2, {static_cast<Difference>(difference), pinned});
    }
    targets.insert(targets.end(), 8, {Unimplemented(), pinned});
  }
  if (size == Size::Huge) {
    for (const bool sparse : {false, true}) {
      targets.push_back(
          {HugeTable{std::int64_t{1} << 31}, values_of(space, Choice::Sparse, sparse)});
    }
    targets.push_back(
        {HugeTable{std::int64_t{1} << 32}, values_of(space, Choice::Grads, Grads::None)});
  }
  for (Target& target : targets) target.turn = is_costly(target) ? Turn::Last : target.turn;
  add_model_targets(space, op, size, targets);
  add_early_targets(space, op, rules, size, targets);
  return targets;
}

}  // namespace bagcheck::lookup
