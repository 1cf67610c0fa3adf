#pragma once

#include <boost/container/small_vector.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/names.hpp"

namespace bagcheck {

using Shape = boost::container::small_vector<std::int64_t, 4>;

inline std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return count;
}

/// "[2, 3]"
std::string shape_text(const Shape& shape);

/// The coordinates of the element that is `flat`-th in row-major order.
Shape coordinates_of(std::int64_t flat, const Shape& shape);

/// Where a tensor's elements lie in its storage.
struct View {
  Shape strides;
  std::int64_t offset = 0;
  bool operator==(const View&) const = default;
};

BOOST_DEFINE_ENUM_CLASS(Layout, Contiguous,
                        Offset,      ///< Contiguous, but not at the start of its storage.
                        Strided,     ///< Gaps between neighbouring elements.
                        Gapped,      ///< Gaps between rows only.
                        Transposed,  ///< An outer dimension varies faster than an inner one.
                        Broadcast    ///< Elements share storage.
)

View contiguous_view(const Shape& shape);
std::int64_t storage_size(const Shape& shape, const View& view);
Layout layout_of(const Shape& shape, const View& view);

/// A view with the layout, if the shape has room for it. `variant` picks among such views.
View view_with_layout(const Shape& shape, Layout layout, std::uint64_t variant = 0);

/// The view of `new_shape` that has the order, gaps and zero strides of the old one.
View restrided(const Shape& shape, const View& view, const Shape& new_shape);

/// Calls `visit(flat, position)` for each element, in row-major order.
template <typename Visit>
void for_each_position(const Shape& shape, const View& view, Visit visit) {
  const std::int64_t count = element_count(shape);
  Shape at(shape.size(), 0);
  std::int64_t position = view.offset;
  for (std::int64_t flat = 0; flat < count; ++flat) {
    visit(flat, position);
    for (std::size_t dim = shape.size(); dim-- > 0;) {
      position += view.strides[dim];
      if (++at[dim] < shape[dim]) break;
      position -= view.strides[dim] * shape[dim];
      at[dim] = 0;
    }
  }
}

}  // namespace bagcheck
