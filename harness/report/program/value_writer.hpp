#pragma once

#include <filesystem>

#include "report/program/literals.hpp"

namespace bagcheck::program {

inline bool is_view(const Tensor& tensor) {
  return tensor.view() != contiguous_view(tensor.shape());
}

/// Makes the expressions for a program's tensors. Those of a private case read from a file.
class ValueWriter {
 public:
  /// `file` is empty if the values may stand in the program's text.
  ValueWriter(Language language, std::filesystem::path file)
      : language_(language), file_(std::move(file)) {}

  Language language() const { return language_; }
  /// What the file must hold.
  const std::string& bytes() const { return bytes_; }

  /// As `tensor_literal`.
  std::string tensor(std::span<const double> values, const Shape& shape, DType dtype);
  std::string number(double value);
  /// On the CPU. For a view, it is the whole storage.
  std::string argument(const Tensor& tensor);

 private:
  std::string stored(std::span<const double> values, const Shape& shape, DType dtype);

  Language language_;
  std::filesystem::path file_;
  std::string bytes_;
};

}  // namespace bagcheck::program
