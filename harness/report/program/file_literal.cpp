#include "report/program/file_literal.hpp"

#include <fmt/format.h>

#include "core/tensor_file.hpp"
#include "report/program/literals.hpp"
#include "report/program/program_data.hpp"

namespace bagcheck::program {
namespace {

std::string contents_literal(Language language, const TensorFile& file) {
  const std::string path = string_literal(language, file.path.string());
  const std::string bytes =
      language == Language::Python
          ? fmt::format("torch.from_file({}, False, {}, dtype=torch.uint8)[{}:]", path, file.end(),
                        file.start)
          : fmt::format("at::from_file({}, false, {}, at::kByte).slice(0, {})", path, file.end(),
                        file.start);
  // The copy is aligned for the dtype.
  return fmt::format("{}.clone().view({}).as_strided({}, {}).contiguous()", bytes,
                     dtype_literal(language, file.dtype), shape_literal(language, file.shape),
                     shape_literal(language, file.view.strides));
}

}  // namespace

std::string file_literal(Language language, const Tensor& tensor) {
  std::string contents = contents_literal(language, *tensor.file());
  if (!is_view(tensor)) return contents;
  const bool python = language == Language::Python;
  const std::int64_t size = storage_size(tensor.shape(), tensor.view());
  const double gap = is_floating(tensor.dtype()) ? kGapMarker : 0;
  return fmt::format(
      "{0}full({1}, {2}, {3}{4}).put({0}arange({5}).as_strided({6}, {7}, {8}), {9})",
      python ? "torch." : "at::", shape_literal(language, {size}), gap, python ? "dtype=" : "",
      dtype_literal(language, tensor.dtype()), size, shape_literal(language, tensor.shape()),
      shape_literal(language, tensor.view().strides), tensor.view().offset, contents);
}

}  // namespace bagcheck::program
