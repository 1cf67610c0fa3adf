#pragma once

#include <ATen/record_function.h>

#include <string>
#include <vector>

namespace bagcheck::native {

/// Notes the ATen operators that run while it lives. There is one at a time.
class OperatorTrace {
 public:
  OperatorTrace();
  OperatorTrace(const OperatorTrace&) = delete;
  OperatorTrace& operator=(const OperatorTrace&) = delete;
  ~OperatorTrace();

  /// Those of `kernels` that ran, each once, in the order in which they began.
  std::vector<std::string> operators(const std::vector<std::string>& kernels) const;

 private:
  at::CallbackHandle callback_;
};

}  // namespace bagcheck::native
