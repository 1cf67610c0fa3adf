#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/dtype.hpp"
#include "core/fill.hpp"
#include "core/shape.hpp"

namespace bagcheck {

struct TensorFile;

/// An immutable tensor argument; copies share the values.
///
/// The logical values are always ones that the dtype and the view can hold: they are rounded on the
/// way in, and of elements that share storage the last one decides.
class Tensor {
 public:
  Tensor(DType dtype, Shape shape, std::vector<double> values,
         const std::optional<Fill>& origin = std::nullopt);
  Tensor(DType dtype, Shape shape, const Fill& fill);
  /// The file is read when the values are first asked for.
  Tensor(std::shared_ptr<const TensorFile> file, View view);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return data_->shape; }
  const View& view() const { return data_->view; }
  Layout layout() const { return data_->layout; }
  bool requires_grad() const { return requires_grad_; }
  /// Rows of zeros that the storage holds before the tensor's own: a huge table in a small case.
  /// `shape` and `values` leave them out.
  std::int64_t skipped_rows() const { return skipped_rows_; }
  /// The skipped rows lie evenly between the tensor's own, which so reach across the whole table.
  bool spreads_rows() const { return spreads_rows_; }
  /// The backend sees row r as the row `first_row() + r * row_step()`. The last is the table's
  /// last.
  std::int64_t row_step() const;
  std::int64_t first_row() const;
  /// The shape that the backend sees.
  Shape full_shape() const;
  /// In row-major order. Of a complex tensor, the real parts.
  const std::vector<double>& values() const {
    if (data_->file && !data_->file_read) read_file_once();
    return data_->values;
  }
  /// Empty unless it is complex.
  const std::vector<double>& imaginary() const {
    if (data_->file && is_complex(dtype_)) read_file_once();
    return data_->imaginary;
  }
  /// The recipe that most values came from, if any.
  const std::optional<Fill>& origin() const { return data_->origin; }
  /// Null unless its values are exactly those of a file.
  const std::shared_ptr<const TensorFile>& file() const { return data_->file; }

  std::int64_t rank() const { return std::ssize(shape()); }
  std::int64_t size(std::int64_t dim) const { return shape()[static_cast<std::size_t>(dim)]; }
  std::int64_t count() const { return data_->count; }
  std::int64_t index(std::int64_t flat) const { return static_cast<std::int64_t>(values()[flat]); }

  Tensor with_dtype(DType dtype) const;
  Tensor with_grad(bool requires_grad) const;
  Tensor with_skipped_rows(std::int64_t rows) const;
  Tensor with_spread_rows(bool spread) const;
  Tensor with_view(View view) const;
  Tensor with_layout(Layout layout, std::uint64_t variant = 0) const;
  Tensor with_values(std::vector<double> values) const;
  Tensor with_imaginary(std::vector<double> imaginary) const;
  /// These two keep the kind of view, and the imaginary parts as far as there are any.
  Tensor with_contents(Shape shape, std::vector<double> values) const;
  Tensor with_contents(Shape shape, const Fill& fill) const;
  /// The slices at `picks` along `dim`.
  Tensor taken(std::int64_t dim, std::span<const std::int64_t> picks) const;
  /// A copy that reads its file anew, so that the values stay in memory only as long as it does.
  Tensor unread() const;
  /// As torch.view_as_real gives it, with a last dimension of 2. A real tensor stays as it is.
  Tensor as_real() const;

  /// The storage behind the view, with markers in its gaps that make a kernel which ignores the
  /// view give a visibly wrong answer. A complex element takes two places.
  std::vector<double> storage() const;

  bool operator==(const Tensor& other) const;

 private:
  struct Data {
    Shape shape;
    View view;
    Layout layout = Layout::Contiguous;
    std::int64_t count = 0;
    mutable std::vector<double> values;
    mutable std::vector<double> imaginary;
    std::optional<Fill> origin;
    std::shared_ptr<const TensorFile> file;
    /// No `once_flag`, as an exception through `call_once` aborts with a static runtime.
    mutable std::atomic<bool> file_read = false;
    mutable std::mutex reading;
  };
  void read_file_once() const;
  /// Takes values that are already rounded.
  void assign(Shape shape, std::optional<View> view, std::vector<double> values,
              const std::optional<Fill>& origin, std::vector<double> imaginary = {});
  std::optional<View> view_for(const Shape& new_shape) const;

  DType dtype_;
  bool requires_grad_ = false;
  bool spreads_rows_ = false;
  std::int64_t skipped_rows_ = 0;
  std::shared_ptr<const Data> data_;
};

/// What the gaps of floating tensors hold; exact in every floating dtype.
inline constexpr double kGapMarker = 12288;

}  // namespace bagcheck
