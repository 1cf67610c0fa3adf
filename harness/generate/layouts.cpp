#include "generate/layouts.hpp"

#include "generate/draw.hpp"

namespace bagcheck {

Dimension layout_dimension(std::string_view name) {
  return {name, names_of<Layout>(), {24, 2, 2, 2, 2, 1}};
}

rc::Gen<Tensor> in_layout(const Tensor& tensor, Layout layout) {
  return rc::gen::map(short_seed(), [tensor, layout](std::uint64_t variant) {
    return tensor.with_layout(layout, variant);
  });
}

rc::Gen<Tensor> in_any_layout(const rc::Gen<Tensor>& tensors) {
  static const auto layout = rc::gen::cast<Layout>(any_value_of(layout_dimension("")));
  return rc::gen::join(rc::gen::apply(in_layout, tensors, layout));
}

}  // namespace bagcheck
