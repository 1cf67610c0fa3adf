#include "generate/dtypes.hpp"

#include "generate/draw.hpp"

namespace bagcheck {

Dimension floating_dtype_dimension(std::string_view name) {
  return {name, names_of<DType>(), {4, 2, 2, 2}};
}

rc::Gen<DType> any_floating_dtype() {
  static const auto dtype = rc::gen::cast<DType>(any_value_of(floating_dtype_dimension("")));
  return dtype;
}

Dimension index_dtype_dimension(std::string_view name) {
  static constexpr std::array kNames = {name_of(kIndexDTypes[0]), name_of(kIndexDTypes[1])};
  return {name, kNames, {2, 1}};
}

rc::Gen<DType> any_index_dtype() {
  static const auto dtype = rc::gen::map(any_value_of(index_dtype_dimension("")),
                                         [](std::size_t value) { return kIndexDTypes.at(value); });
  return dtype;
}

}  // namespace bagcheck
