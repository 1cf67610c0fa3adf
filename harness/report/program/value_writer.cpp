#include "report/program/value_writer.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include "core/elements.hpp"
#include "core/tensor_file.hpp"

namespace bagcheck::program {
namespace {

std::string file_literal(Language language, const TensorFile& file) {
  // A long statement is broken at its commas.
  const std::string path =
      boost::replace_all_copy(string_literal(language, file.path.string()), ",", "\\054");
  const std::string bytes =
      language == Language::Python
          ? fmt::format("torch.from_file({}, False, {}, dtype=torch.uint8)[{}:]", path, file.end(),
                        file.start)
          : fmt::format("at::from_file({}, false, {}, at::kByte).slice(0, {})", path, file.end(),
                        file.start);
  // The copy is aligned for the dtype.
  return fmt::format("{}.clone().view({}).as_strided({}, {}).contiguous()", bytes,
                     dtype_literal(language, file.format.dtype),
                     shape_literal(language, file.shape),
                     shape_literal(language, file.view.strides));
}

}  // namespace

std::string ValueWriter::stored(std::span<const double> values, const Shape& shape, DType dtype) {
  if (values.empty()) return tensor_literal(language_, values, shape, dtype);
  const TensorFile file{file_, "", {dtype}, shape, contiguous_view(shape), bytes_.size()};
  bytes_.resize(file.end());
  pack(values, dtype, &bytes_[file.start]);
  return file_literal(language_, file);
}

std::string ValueWriter::tensor(std::span<const double> values, const Shape& shape, DType dtype) {
  if (file_.empty() || values.empty()) return tensor_literal(language_, values, shape, dtype);
  if (is_complex(dtype)) return stored(values, {shape.begin(), shape.end() - 1}, dtype);
  // The gradient of a large table is nearly all zeros.
  std::vector<double> positions;
  std::vector<double> patches;
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    if (identical(values[flat], 0)) continue;
    if (patches.size() >= values.size() / 4) return stored(values, shape, dtype);
    positions.push_back(static_cast<double>(flat));
    patches.push_back(values[flat]);
  }
  const std::string where = stored(positions, {std::ssize(positions)}, DType::Int64);
  return fmt::format("{}.put({}, {})", zeros_literal(language_, shape, dtype), where,
                     stored(patches, {std::ssize(patches)}, dtype));
}

std::string ValueWriter::number(double value) {
  if (file_.empty()) return number_literal(language_, value, DType::Float64);
  return stored({&value, 1}, {1}, DType::Float64) +
         (language_ == Language::Python ? ".item()" : ".item<double>()");
}

std::string ValueWriter::argument(const Tensor& tensor) {
  if (is_view(tensor)) {
    const std::vector<double> storage = tensor.storage();
    const std::int64_t count = std::ssize(storage);
    return this->tensor(storage, is_complex(tensor.dtype()) ? Shape{count / 2, 2} : Shape{count},
                        tensor.dtype());
  }
  if (tensor.file() && tensor.file()->format.is_native() && tensor.count() > 0) {
    return file_literal(language_, *tensor.file());
  }
  const Tensor real = tensor.as_real();
  return this->tensor(real.values(), real.shape(), tensor.dtype());
}

}  // namespace bagcheck::program
