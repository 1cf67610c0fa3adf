#pragma once

#include <string>

#include "report/reproducer.hpp"

namespace bagcheck::program {

/// An expression that reads a tensor from its file, on the CPU. For a view, it is the whole
/// storage.
std::string file_literal(Language language, const Tensor& tensor);

}  // namespace bagcheck::program
