#include "core/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace bagcheck {
namespace {

using Dimensions = boost::container::small_vector<std::size_t, 4>;

/// The dimensions along which a step is possible, innermost in storage first.
Dimensions dimensions_by_stride(const Shape& shape, const View& view) {
  Dimensions order;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    if (shape[dim] <= 1) continue;
    const auto later = std::ranges::find_if(
        order, [&](std::size_t other) { return view.strides[other] > view.strides[dim]; });
    order.insert(later, dim);
  }
  return order;
}

}  // namespace

std::string shape_text(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Shape coordinates_of(std::int64_t flat, const Shape& shape) {
  Shape at(shape.size(), 0);
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    if (shape[dim] == 0) break;
    at[dim] = flat % shape[dim];
    flat /= shape[dim];
  }
  return at;
}

View contiguous_view(const Shape& shape) {
  View view{.strides = shape};
  std::int64_t stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    view.strides[dim] = stride;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return view;
}

std::int64_t storage_size(const Shape& shape, const View& view) {
  if (element_count(shape) == 0) return view.offset;
  std::int64_t size = view.offset + 1;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) size += (shape[dim] - 1) * view.strides[dim];
  return size;
}

Layout layout_of(const Shape& shape, const View& view) {
  if (element_count(shape) == 0) return Layout::Contiguous;
  const Dimensions order = dimensions_by_stride(shape, view);
  std::int64_t extent = 1;
  for (const std::size_t dim : order) {
    if (view.strides[dim] < extent) return Layout::Broadcast;
    extent += (shape[dim] - 1) * view.strides[dim];
  }
  if (!std::ranges::is_sorted(order, std::greater())) return Layout::Transposed;
  if (!order.empty() && view.strides[order.front()] > 1) return Layout::Strided;
  if (extent > element_count(shape)) return Layout::Gapped;
  return view.offset > 0 ? Layout::Offset : Layout::Contiguous;
}

View view_with_layout(const Shape& shape, Layout layout, std::uint64_t variant) {
  View view = contiguous_view(shape);
  const auto pick = [&](std::size_t options) {
    const std::uint64_t chosen = variant % options;
    variant /= options;
    return static_cast<std::int64_t>(chosen);
  };
  Dimensions order = dimensions_by_stride(shape, view);
  std::int64_t stride = 1;
  std::int64_t gap = 0;
  if (layout == Layout::Contiguous || element_count(shape) == 0) return view;
  if (layout == Layout::Offset) view.offset = 1 + pick(7);
  if (layout == Layout::Strided) stride = 2 + pick(2);
  if (layout == Layout::Gapped) {
    // Some keep the rows aligned, as a slice of a wider tensor does.
    constexpr std::array<std::int64_t, 6> kGaps = {1, 2, 3, 4, 8, 16};
    gap = kGaps.at(pick(kGaps.size()));
  }
  if (layout == Layout::Transposed && order.size() > 1) {
    // Swapping the two outer dimensions of three leaves rows whole but unmergeable.
    const auto inner = static_cast<std::size_t>(pick(order.size() - 1));
    std::swap(order[inner], order[inner + 1]);
  }
  if (layout == Layout::Broadcast && !order.empty()) {
    const auto spread = order.end() - 1 - pick(order.size());
    view.strides[*spread] = 0;
    order.erase(spread);
    // What `output.sum().backward()` sends is one number, broadcast along every dimension.
    if (pick(4) == 3) {
      for (const std::size_t dim : order) view.strides[dim] = 0;
      order.clear();
    }
  }
  for (const std::size_t dim : order) {
    view.strides[dim] = stride;
    stride = stride * shape[dim] + gap;
  }
  if (layout != Layout::Offset && pick(3) == 2) view.offset = 1 + pick(3);
  return view;
}

View restrided(const Shape& shape, const View& view, const Shape& new_shape) {
  if (shape.size() != new_shape.size()) return view_with_layout(new_shape, layout_of(shape, view));
  View result = contiguous_view(new_shape);
  result.offset = view.offset;
  std::int64_t old_extent = 1;
  std::int64_t new_extent = 1;
  for (const std::size_t dim : dimensions_by_stride(shape, view)) {
    if (view.strides[dim] == 0) {
      result.strides[dim] = 0;
      continue;
    }
    result.strides[dim] = new_extent + std::max<std::int64_t>(view.strides[dim] - old_extent, 0);
    old_extent = view.strides[dim] * shape[dim];
    new_extent = result.strides[dim] * std::max<std::int64_t>(new_shape[dim], 1);
  }
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    if (shape[dim] > 1 || new_shape[dim] <= 1) continue;
    result.strides[dim] = new_extent;
    new_extent *= new_shape[dim];
  }
  return result;
}

}  // namespace bagcheck
