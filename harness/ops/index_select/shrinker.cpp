#include <rapidcheck.h>

#include <algorithm>

#include "ops/cuts.hpp"
#include "ops/index_select/index_select.hpp"

namespace bagcheck::index_select {
namespace {

/// An index moves with its row, or to the nearest one that stays. One outside stays outside.
Call with_rows(Call call, const Slices& kept) {
  std::vector<double> index = call.index.values();
  for (double& row : index) {
    const auto last =
        static_cast<double>(kept.back() + (row >= static_cast<double>(call.rows()) ? 1 : 0));
    if (row >= 0)
      row = std::clamp(row, static_cast<double>(kept.front()), last) -
            static_cast<double>(kept.front());
  }
  call.index = call.index.with_values(std::move(index));
  call.input = call.input.taken(0, kept);
  return call;
}

std::vector<Call> simpler_than(const Call& original) {
  std::vector<Call> all;
  const auto add = [&]() -> Call& { return all.emplace_back(original); };
  add().threads = 1;
  add().grad_output.reset();
  if (!original.grad_output) add().input = original.input.with_grad(false);
  add().input = original.input.with_layout(Layout::Contiguous);
  add().index = original.index.with_dtype(DType::Int64);
  Call& in_float32 = add();
  in_float32.input = original.input.with_dtype(DType::Float32);
  if (original.grad_output)
    in_float32.grad_output = original.grad_output->with_dtype(DType::Float32);
  add().input = original.input.with_contents(original.input.shape(), Fill{Pattern::Arange, 1, 61});
  if (original.grad_output)
    add().grad_output =
        original.grad_output->with_contents(original.output_shape(), Fill{Pattern::Arange, 1, 7});

  for (const Slices& kept : cuts_of(original.index.count())) {
    Call& shorter = add();
    shorter.index = original.index.taken(0, kept);
    if (original.grad_output) shorter.grad_output = original.grad_output->taken(0, kept);
  }
  for (const Slices& kept : cuts_of(original.columns())) {
    Call& narrower = add();
    narrower.input = original.input.taken(1, kept);
    if (original.grad_output) narrower.grad_output = original.grad_output->taken(1, kept);
  }
  for (const Slices& kept : cuts_of(original.rows())) all.push_back(with_rows(original, kept));
  return all;
}

}  // namespace

rc::Seq<Case> shrinks(const Case& test_case) {
  std::vector<Case> smaller;
  for (const Call& call : simpler_than(Call::from(test_case))) {
    Case candidate = call.to_case();
    if (candidate != test_case && validity(candidate).is_same_kind_as(validity(test_case)))
      smaller.push_back(std::move(candidate));
  }
  return rc::seq::fromContainer(std::move(smaller));
}

}  // namespace bagcheck::index_select
