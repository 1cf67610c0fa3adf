#pragma once

#include "core/tensor.hpp"
#include "generate/choice_space.hpp"

// The same values behind other strides.
namespace bagcheck {

/// Its values are those of Layout, and most are contiguous.
Dimension layout_dimension(std::string_view name);

/// With random gaps and offset. A broadcast view repeats some of the values in place of the others.
rc::Gen<Tensor> in_layout(const Tensor& tensor, Layout layout);
rc::Gen<Tensor> in_any_layout(const rc::Gen<Tensor>& tensors);

}  // namespace bagcheck
