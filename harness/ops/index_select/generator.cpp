#include "generate/draw.hpp"
#include "generate/dtypes.hpp"
#include "generate/indices.hpp"
#include "generate/layouts.hpp"
#include "generate/sizes.hpp"
#include "generate/values.hpp"
#include "ops/index_select/index_select.hpp"

namespace bagcheck::index_select {
namespace {

rc::Gen<Case> any_case(Size size) {
  return compose([size](Draw& draw) {
    const DType dtype = draw(any_floating_dtype());
    const DType index_dtype = draw(any_index_dtype());
    const std::int64_t rows = draw(any_size(size == Size::Small ? 16 : 300));
    const std::int64_t columns = draw(any_size(size == Size::Small ? 16 : 130));
    const std::int64_t count = draw(any_size(size == Size::Small ? 32 : 1100));
    const Tensor input = draw(in_any_layout(summable_tensor(dtype, {rows, columns}, 1)));
    Call call{input, draw(index_tensor(index_dtype, {count}, rows))};
    if (draw(chance(0.8))) {
      call.input = input.with_grad(true);
      call.grad_output = draw(summable_tensor(dtype, call.output_shape(), count));
    }
    if (draw(chance(0.05))) {
      std::vector<double> index = call.index.values();
      index.back() = draw(chance(0.5)) ? -1 : static_cast<double>(rows);
      call.index = call.index.with_values(std::move(index));
    }
    return call.to_case();
  });
}

}  // namespace

const CaseGenerator& generator() {
  static const auto instance = make_case_generator(any_case);
  return *instance;
}

}  // namespace bagcheck::index_select
