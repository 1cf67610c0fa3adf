#pragma once

#include "core/dtype.hpp"
#include "generate/choice_space.hpp"

// Dtypes, each as a generator and as a dimension of a choice space with the same weights.
namespace bagcheck {

rc::Gen<DType> any_floating_dtype();
Dimension floating_dtype_dimension(std::string_view name);

rc::Gen<DType> any_index_dtype();
/// Its values are those of kIndexDTypes.
Dimension index_dtype_dimension(std::string_view name);
inline constexpr std::array kIndexDTypes = {DType::Int64, DType::Int32};

}  // namespace bagcheck
