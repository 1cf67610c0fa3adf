#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <functional>
#include <span>
#include "core/dtype.hpp"
#include "core/shape.hpp"

namespace bagcheck {

/// How a file stores one element.
struct ElementFormat {
  DType dtype = DType::Float32;
  /// Fewer than the dtype has for an unsigned integer, which is read as int64.
  std::size_t bytes = byte_size(dtype);
  bool is_unsigned = false;
  bool big_endian = false;

  /// Whether torch can use the bytes as they are.
  bool is_native() const { return !is_unsigned && !big_endian; }
  bool operator==(const ElementFormat&) const = default;
};

/// Where a tensor's elements lie in a safetensors or .npy file.
struct TensorFile {
  /// Absolute.
  std::filesystem::path path;
  /// Empty for .npy, which holds one tensor.
  std::string name;
  ElementFormat format;
  Shape shape;
  /// Row-major, or column-major for an .npy file in Fortran order.
  View view;
  /// In bytes from the start of the file.
  std::size_t start = 0;
  /// Why it cannot be read. A report opens without the files that it names.
  std::string error{};

  std::size_t end() const {
    return start + static_cast<std::size_t>(element_count(shape)) * format.bytes;
  }
  bool operator==(const TensorFile&) const = default;
};

/// Such as model.safetensors.index.json, or model.safetensors.index.fp16.json.
bool is_checkpoint_index(const std::filesystem::path& path);

/// Reads the file's header, or that of the shard which a checkpoint's index names. `name` may be
/// empty if it holds one tensor. Throws InputError.
TensorFile open_tensor_file(const std::filesystem::path& path, const std::string& name);

/// In row-major order. A complex element takes two places. Throws InputError.
std::vector<double> read_elements(const TensorFile& file);

/// The same in the file's own order, a part at a time.
void read_in_parts(const TensorFile& file,
                   const std::function<void(std::span<const double>)>& take);

/// Of a matrix in row-major order.
std::vector<double> read_rows(const TensorFile& file, std::span<const std::int64_t> rows);

}  // namespace bagcheck
