// Makes the tensors of a reproducer.
#include <torch/types.h>

#include <cmath>
#include <vector>

// The values repeat until the tensor is full.
at::Tensor tensor(at::ScalarType dtype, const std::vector<int64_t>& shape,
                  const std::vector<double>& values) {
  at::Tensor result = at::empty(shape, at::kDouble);
  double* data = result.data_ptr<double>();
  for (int64_t i = 0; i < result.numel(); ++i) data[i] = values[i % values.size()];
  return result.to(dtype);
}
