// How kernels reach the device's memory. Real hardware would have transfers here.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace bagcheck::sample {

// A CPU tensor over the same memory, with the same layout. It must not outlive `tensor`.
at::Tensor host_view(const at::Tensor& tensor);

// The elements in row-major order, whatever the strides and dtype.
std::vector<double> read_values(const at::Tensor& tensor);
std::vector<std::int64_t> read_integers(const at::Tensor& tensor);

// As read_integers, but refuses an index that names no row of a table with `rows` rows.
std::vector<std::int64_t> read_indices(const at::Tensor& indices, std::int64_t rows);

// A new contiguous tensor on the device, from elements in row-major order.
at::Tensor write_values(std::vector<double> values, at::IntArrayRef shape, at::ScalarType dtype);

}  // namespace bagcheck::sample
