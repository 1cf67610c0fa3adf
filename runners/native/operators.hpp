#pragma once

#include <c10/util/SmallVector.h>

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "arguments.hpp"

namespace bagcheck::native {

using Tensors = c10::SmallVector<at::Tensor, 4>;

/// How to call an operator, as the harness describes it.
struct Operator {
  struct Output {
    std::string name;
    /// The argument that holds its gradient. Empty if it is not differentiable.
    std::string upstream;
    /// Only the backend's own backward reads it.
    bool auxiliary = false;
  };

  /// One tensor for each of `outputs`.
  Tensors call(const Arguments& arguments) const;

  std::string name;
  /// Empty for a function of the C++ frontend.
  std::string aten{};
  std::vector<std::string> parameters{};
  std::vector<Output> outputs{};
  std::vector<std::string> kernels{};
  /// The operator whose auxiliary outputs it takes, if any.
  std::string prepared_by{};
};

class Operators {
 public:
  explicit Operators(const nlohmann::json& descriptions);

  const Operator& named(std::string_view name) const;

 private:
  std::map<std::string, Operator> operators_;
};

}  // namespace bagcheck::native
