#include "core/tensor.hpp"

#include <algorithm>
#include <bit>
#include "core/tensor_file.hpp"

namespace bagcheck {
namespace {

std::vector<double> all_rounded(std::vector<double> values, DType dtype) {
  if (!is_floating(dtype)) {
    for (double& value : values) value = rounded(value, dtype);
    return values;
  }
  // Most fit already, and are told so without a branch on whether they are zero.
  const FloatFormat format = format_of(dtype);
  const std::uint64_t dropped_bits = (std::uint64_t{1} << (53 - format.precision)) - 1;
  const auto least = std::bit_cast<std::uint64_t>(format.smallest_normal);
  for (double& value : values) {
    const auto size = std::bit_cast<std::uint64_t>(std::abs(value));
    if ((size & dropped_bits) != 0 || size - 1 < least - 1 || std::abs(value) > format.largest)
      value = rounded(value, dtype);
  }
  return values;
}

/// Of elements that share storage, the last one decides.
void share_overlaps(const Shape& shape, const View& view, std::vector<double>& values) {
  std::vector<double> shared(static_cast<std::size_t>(storage_size(shape, view)));
  for_each_position(shape, view, [&](auto flat, auto at) { shared[at] = values[flat]; });
  for_each_position(shape, view, [&](auto flat, auto at) { values[flat] = shared[at]; });
}

}  // namespace

Tensor::Tensor(DType dtype, Shape shape, std::vector<double> values,
               const std::optional<Fill>& origin)
    : dtype_(dtype) {
  assign(std::move(shape), std::nullopt, all_rounded(std::move(values), dtype), origin);
}

Tensor::Tensor(DType dtype, Shape shape, const Fill& fill) : dtype_(dtype) {
  std::vector<double> values = expand(fill, element_count(shape), dtype);
  assign(std::move(shape), std::nullopt, std::move(values), fill);
}

Tensor::Tensor(std::shared_ptr<const TensorFile> file, View view) : dtype_(file->format.dtype) {
  auto data = std::make_shared<Data>();
  data->shape = file->shape;
  data->layout = layout_of(file->shape, view);
  data->view = std::move(view);
  data->count = element_count(file->shape);
  data->file = std::move(file);
  data_ = std::move(data);
}

void Tensor::read_file_once() const {
  const std::scoped_lock lock(data_->reading);
  if (data_->file_read) return;
  std::vector<double> read = read_elements(*data_->file);
  if (is_complex(data_->file->format.dtype)) {
    for (std::size_t at = 0; at < read.size(); at += 2) {
      data_->values.push_back(read[at]);
      data_->imaginary.push_back(read[at + 1]);
    }
  } else {
    data_->values = std::move(read);
  }
  data_->file_read = true;
}

Tensor Tensor::unread() const {
  Tensor result = *this;
  if (file()) result.data_ = Tensor(file(), view()).data_;
  return result;
}

void Tensor::assign(Shape shape, std::optional<View> view, std::vector<double> values,
                    const std::optional<Fill>& origin, std::vector<double> imaginary) {
  imaginary.resize(is_complex(dtype_) ? values.size() : 0);
  auto data = std::make_shared<Data>();
  data->layout = view ? layout_of(shape, *view) : Layout::Contiguous;
  data->view = view ? *std::move(view) : contiguous_view(shape);
  if (data->layout == Layout::Broadcast) {
    share_overlaps(shape, data->view, values);
    if (!imaginary.empty()) share_overlaps(shape, data->view, imaginary);
  }
  data->shape = std::move(shape);
  data->count = std::ssize(values);
  data->values = std::move(values);
  data->imaginary = all_rounded(std::move(imaginary), dtype_);
  data->origin = origin;
  data_ = std::move(data);
}

std::optional<View> Tensor::view_for(const Shape& new_shape) const {
  if (new_shape == shape()) return view();
  if (layout() == Layout::Contiguous) return std::nullopt;
  View kept = restrided(shape(), view(), new_shape);
  if (layout_of(new_shape, kept) == Layout::Contiguous) return std::nullopt;
  return kept;
}

Tensor Tensor::with_dtype(DType dtype) const {
  Tensor result = with_grad(requires_grad_ && is_floating(real_dtype(dtype)));
  result.dtype_ = dtype;
  return result.with_values(values());
}

Tensor Tensor::with_grad(bool requires_grad) const {
  Tensor result = *this;
  result.requires_grad_ = requires_grad;
  return result;
}

Shape Tensor::full_shape() const {
  Shape full = shape();
  if (skipped_rows_ > 0) full[0] += skipped_rows_;
  return full;
}

Tensor Tensor::with_skipped_rows(std::int64_t rows) const {
  Tensor result = *this;
  result.skipped_rows_ = rows;
  return result.with_spread_rows(spreads_rows_);
}

Tensor Tensor::with_spread_rows(bool spread) const {
  Tensor result = *this;
  result.spreads_rows_ = spread && skipped_rows_ > 0;
  return result;
}

std::int64_t Tensor::row_step() const {
  return spreads_rows_ && count() > 0 ? 1 + skipped_rows_ / size(0) : 1;
}

std::int64_t Tensor::first_row() const {
  return skipped_rows_ == 0 ? 0 : skipped_rows_ - (size(0) - 1) * (row_step() - 1);
}

Tensor Tensor::with_view(View view) const {
  Tensor result = *this;
  if (view == this->view()) return result;
  if (file() && layout_of(shape(), view) != Layout::Broadcast) {
    result.data_ = Tensor(file(), std::move(view)).data_;
  } else {
    result.assign(shape(), std::move(view), values(), origin(), imaginary());
  }
  return result;
}

Tensor Tensor::with_layout(Layout layout, std::uint64_t variant) const {
  return with_view(view_with_layout(shape(), layout, variant));
}

Tensor Tensor::with_values(std::vector<double> values) const {
  return with_contents(shape(), std::move(values));
}

Tensor Tensor::with_imaginary(std::vector<double> imaginary) const {
  Tensor result = *this;
  result.assign(shape(), view(), values(), origin(), std::move(imaginary));
  return result;
}

Tensor Tensor::with_contents(Shape shape, std::vector<double> values) const {
  Tensor result = *this;
  std::optional<View> view = view_for(shape);
  result.assign(std::move(shape), std::move(view), all_rounded(std::move(values), dtype_), origin(),
                imaginary());
  return result;
}

Tensor Tensor::with_contents(Shape shape, const Fill& fill) const {
  Tensor result = *this;
  std::optional<View> view = view_for(shape);
  std::vector<double> values = expand(fill, element_count(shape), dtype_);
  result.assign(std::move(shape), std::move(view), std::move(values), fill, imaginary());
  return result;
}

Tensor Tensor::taken(std::int64_t dim, std::span<const std::int64_t> picks) const {
  Shape new_shape = shape();
  new_shape[dim] = std::ssize(picks);
  const std::int64_t inner = element_count(Shape(shape().begin() + dim + 1, shape().end()));
  const std::int64_t outer = element_count(Shape(shape().begin(), shape().begin() + dim));
  const auto take = [&](const std::vector<double>& all) {
    std::vector<double> picked;
    picked.reserve(static_cast<std::size_t>(element_count(new_shape)));
    for (std::int64_t block = 0; block < outer; ++block) {
      for (const std::int64_t pick : picks) {
        const auto first = all.begin() + (block * size(dim) + pick) * inner;
        picked.insert(picked.end(), first, first + inner);
      }
    }
    return picked;
  };
  const Tensor result = with_contents(new_shape, take(values()));
  return is_complex(dtype_) ? result.with_imaginary(take(imaginary())) : result;
}

Tensor Tensor::as_real() const {
  if (!is_complex(dtype_)) return *this;
  Shape pairs_shape = shape();
  pairs_shape.push_back(2);
  View pairs_view{view().strides, 2 * view().offset};
  for (std::int64_t& stride : pairs_view.strides) stride *= 2;
  pairs_view.strides.push_back(1);
  std::vector<double> pairs;
  pairs.reserve(2 * values().size());
  for (std::size_t flat = 0; flat < values().size(); ++flat) {
    pairs.insert(pairs.end(), {values()[flat], imaginary()[flat]});
  }
  return Tensor(real_dtype(dtype_), pairs_shape, std::move(pairs))
      .with_view(pairs_view)
      .with_grad(requires_grad_);
}

std::vector<double> Tensor::storage() const {
  if (is_complex(dtype_)) return as_real().storage();
  // No integer tensor holds a NaN, so there it marks the gaps that are still to fill.
  const double gap = is_floating(dtype_) ? kGapMarker : std::numeric_limits<double>::quiet_NaN();
  std::vector<double> stored(static_cast<std::size_t>(storage_size(shape(), view())), gap);
  for_each_position(shape(), view(), [&](auto flat, auto at) { stored[at] = values()[flat]; });
  if (!is_floating(dtype_)) {
    // A neighbour's value is a valid index or offset, but the wrong one.
    double previous = 0;
    for (double& value : stored) previous = value = std::isnan(value) ? previous : value;
  }
  return stored;
}

bool Tensor::operator==(const Tensor& other) const {
  const bool same_source =
      data_ == other.data_ || (file() && other.file() && *file() == *other.file());
  return dtype_ == other.dtype_ && requires_grad_ == other.requires_grad_ &&
         skipped_rows_ == other.skipped_rows_ && spreads_rows_ == other.spreads_rows_ &&
         shape() == other.shape() && view() == other.view() &&
         (same_source || (std::ranges::equal(values(), other.values(), identical) &&
                          std::ranges::equal(imaginary(), other.imaginary(), identical)));
}

}  // namespace bagcheck
