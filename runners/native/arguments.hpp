#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include <ATen/core/ivalue.h>
#include <memory>
#include "guard.hpp"
#include "protocol/frame.hpp"

namespace bagcheck::native {

/// In the order of the protocol's dtypes.
inline constexpr std::array kScalarTypes = {
    at::kFloat, at::kDouble, at::kHalf, at::kBFloat16, at::kLong,         at::kInt,
    at::kShort, at::kChar,   at::kByte, at::kBool,     at::kComplexFloat, at::kComplexDouble};

/// A tensor as the harness sent it, and the leaf that was made of it.
struct TensorArgument {
  std::string_view name;
  bool upstream = false;
  at::ScalarType type = at::kFloat;
  bool requires_grad = false;
  /// The call may change it in place.
  bool writable = false;
  at::DimVector shape;
  at::DimVector strides;
  std::int64_t offset = 0;
  /// Elements of zero before the bytes, for a huge table.
  std::int64_t leading = 0;
  /// Those zeros are spread between the rows instead.
  bool spread = false;
  std::string_view bytes;
  /// Set if the bytes are those of a file.
  std::shared_ptr<const char> mapping;

  at::Tensor leaf;
  std::int64_t version = 0;
  /// The whole storage, if the leaf is a view of it on another device than the CPU.
  at::Tensor base;

  std::int64_t storage_size() const;
  /// Whether the storage holds just the elements, in order.
  bool is_plain() const;
  /// The storage on the host.
  at::Tensor build(const Guard& guard) const;
  /// Makes the leaf.
  void move_to(c10::Device device, const at::Tensor& host);
};

/// The arguments of one call. They point into its frame.
class Arguments {
 public:
  explicit Arguments(protocol::FrameReader& frame);

  std::vector<TensorArgument>& tensors() { return tensors_; }
  /// Undefined if it is not given.
  at::Tensor tensor(std::string_view name) const;

  /// From now on the name stands for this tensor.
  void replace(std::string_view name, const at::Tensor& tensor) {
    replacements_.emplace_back(name, tensor);
  }

  /// None if it is not given.
  c10::IValue boxed(std::string_view name) const;

  template <typename Value>
  std::optional<Value> get(std::string_view name) const {
    for (const auto& [key, value] : scalars_) {
      if (key == name) return std::get<Value>(value);
    }
    return std::nullopt;
  }

 private:
  using Scalar = std::variant<bool, std::int64_t, double, std::string_view>;
  std::vector<std::pair<std::string_view, Scalar>> scalars_;
  std::vector<TensorArgument> tensors_;
  std::vector<std::pair<std::string_view, at::Tensor>> replacements_;
};

}  // namespace bagcheck::native
