#pragma once

#include "core/binary_file.hpp"
#include "core/tensor_file.hpp"

// The headers of the two formats. The result has no path yet.
namespace bagcheck {

inline constexpr std::string_view kNumpyMagic = "\x93NUMPY";

TensorFile read_npy_header(BinaryFile& file);
TensorFile read_safetensors_header(BinaryFile& file, const std::string& name);

/// The shard that holds the tensor, relative to the index's folder.
std::string read_checkpoint_index(BinaryFile& file, const std::string& name);

}  // namespace bagcheck
