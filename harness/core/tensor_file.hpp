#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"

namespace bagcheck {

/// Where a tensor's elements lie in a safetensors or .npy file.
struct TensorFile {
  /// Absolute.
  std::filesystem::path path;
  /// Empty for .npy, which holds one tensor.
  std::string name;
  DType dtype = DType::Float32;
  Shape shape;
  /// Row-major, or column-major for an .npy file in Fortran order.
  View view;
  /// In bytes from the start of the file.
  std::size_t start = 0;

  std::size_t end() const {
    return start + static_cast<std::size_t>(element_count(shape)) * byte_size(dtype);
  }
  bool operator==(const TensorFile&) const = default;
};

/// Reads the file's header. `name` may be empty if it holds one tensor. Throws InputError.
TensorFile open_tensor_file(const std::filesystem::path& path, const std::string& name);

/// In row-major order. Throws InputError.
std::vector<double> read_elements(const TensorFile& file);

}  // namespace bagcheck
