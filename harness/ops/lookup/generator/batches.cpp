#include "ops/lookup/generator/batches.hpp"

#include <numeric>

#include "generate/indices.hpp"
#include "generate/layouts.hpp"

namespace bagcheck::lookup {
namespace {

rc::Gen<std::int64_t> batch_size(std::int64_t before, bool may_be_empty) {
  static const auto near_tile =
      rc::gen::apply(std::plus<std::int64_t>(),
                     rc::gen::element<std::int64_t>(8, 16, 16, 32, 32, 64, 128), between(-1, 2));
  return rc::gen::weightedOneOf<std::int64_t>(
      {{may_be_empty ? 2 : 0, exactly(0)},
       {3, exactly(1)},
       {3, exactly(std::clamp<std::int64_t>(before, 1, 130))},
       {6, between(2, 7)},
       {5, near_tile}});
}

/// Of one length, ragged with or without empty bags, or short but for one.
std::vector<double> bag_lengths(std::int64_t bags, bool may_be_empty, Draw& draw) {
  const auto longest = static_cast<double>(draw(between(may_be_empty ? 0 : 1, 5)));
  const double shortest = draw(rc::gen::element(longest, std::min(longest, 1.0), 0.0));
  std::vector<double> lengths =
      expand({Pattern::Integers, shortest, longest, draw(short_seed())}, bags, DType::Int64);
  if (bags == 0 || longest == 0) return lengths;
  double& one = lengths[draw(between(0, bags - 1))];
  one = draw(chance(0.15)) ? static_cast<double>(draw(between(16, 70))) : longest;
  return lengths;
}

}  // namespace

rc::Gen<Lookup> on_another_batch(const Lookup& lookup, BatchVariety variety) {
  return compose([lookup, variety](Draw& draw) {
    const auto like = [&](const Tensor& old, const Tensor& values) {
      const Layout own = old.layout() == Layout::Broadcast ? Layout::Contiguous : old.layout();
      const bool changes = variety.other_layouts && draw(chance(0.3));
      return draw(in_layout(
          values, changes
                      ? draw(rc::gen::element(Layout::Contiguous, Layout::Offset, Layout::Strided))
                      : own));
    };
    Lookup other = lookup;
    Shape shape = lookup.input.shape();
    shape.front() = draw(batch_size(output_shape(lookup).front(), variety.empty));
    if (shape.size() > 1 && (shape.back() > 16 || draw(chance(0.4))))
      shape.back() = draw(between(1, 9));
    if (lookup.offsets) {
      std::vector<double> offsets = bag_lengths(shape.front(), variety.empty, draw);
      // The same shapes with other bounds show what is cached by shape.
      if (draw(chance(0.2))) {
        const Bounds bounds = *bounds_of(lookup);
        offsets.resize(bounds.size() - 1);
        std::ranges::transform(std::span(bounds).subspan(1), bounds, offsets.rbegin(),
                               std::minus());
      }
      offsets.push_back(0);
      std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0.0);
      shape.front() = static_cast<std::int64_t>(offsets.back());
      if (!lookup.include_last_offset) offsets.pop_back();
      other.offsets =
          like(*lookup.offsets, {lookup.offsets->dtype(), {std::ssize(offsets)}, offsets});
    }
    other.input =
        like(lookup.input, draw(index_tensor(lookup.input.dtype(), shape, lookup.rows())));
    if (const auto& weights = lookup.sample_weights) {
      const Fill fill{Pattern::Integers, -2, 3, draw(short_seed())};
      other.sample_weights = like(*weights, {weights->dtype(), shape, fill});
    }
    return other;
  });
}

}  // namespace bagcheck::lookup
