#include <fmt/format.h>

#include "core/elements.hpp"
#include "core/tensor_file.hpp"
#include "protocol/call.hpp"

namespace bagcheck::protocol {
namespace {

struct ArgumentEncoder {
  FrameWriter& frame;
  ParameterType type;
  bool writable;
  bool is_mapped;

  void operator()(std::monostate /*absent*/) const {}
  void operator()(bool flag) const {
    frame.word(ArgumentTag::Flag);
    frame.word(flag);
  }
  void operator()(std::int64_t integer) const {
    frame.word(ArgumentTag::Integer);
    frame.word(integer);
  }
  void operator()(double real) const {
    frame.word(ArgumentTag::Real);
    frame.text(fmt::format("{}", real));
  }
  void operator()(const EnumValue& choice) const {
    frame.word(ArgumentTag::Text);
    frame.text(choice.name);
  }
  void operator()(const Tensor& tensor) const {
    frame.word(type == ParameterType::Upstream ? ArgumentTag::Upstream
               : is_mapped                     ? ArgumentTag::MappedTable
               : tensor.row_step() > 1         ? ArgumentTag::SpreadTable
                                               : ArgumentTag::Tensor);
    frame.word(tensor.dtype());
    frame.word(tensor.requires_grad());
    frame.word(writable);
    frame.counted_words(tensor.full_shape());
    for (const std::int64_t stride : tensor.view().strides) frame.word(stride);
    frame.word(tensor.view().offset);
    frame.word(tensor.skipped_rows() > 0 ? tensor.skipped_rows() * tensor.size(1) : 0);
    if (is_mapped) {
      frame.word(tensor.count());
      frame.word(tensor.file()->start);
      frame.text(tensor.file()->path.string());
    } else if (tensor.layout() == Layout::Contiguous && tensor.view().offset == 0 &&
               !is_complex(tensor.dtype())) {
      add_storage(tensor.values(), tensor.dtype());
    } else {
      add_storage(tensor.storage(), tensor.dtype());
    }
  }

  void add_storage(std::span<const double> storage, DType dtype) const {
    const std::size_t bytes = storage.size() * byte_size(real_dtype(dtype));
    frame.word(bytes / byte_size(dtype));
    pack(storage, dtype, frame.blob(bytes));
  }
};

void add_arguments(const Case& test_case, const std::vector<Argument>& arguments,
                   FrameWriter& frame, std::string_view mapped = "") {
  frame.word(std::ranges::count_if(arguments, [](const Argument& argument) {
    return !std::holds_alternative<std::monostate>(argument);
  }));
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
    if (std::holds_alternative<std::monostate>(arguments[slot])) continue;
    const Parameter& parameter = test_case.parameter(slot);
    frame.text(parameter.name);
    std::visit(ArgumentEncoder{frame, parameter.type, may_be_written(test_case, slot),
                               parameter.name == mapped},
               arguments[slot]);
  }
}

std::string call_frame(const Case& test_case, Passes passes, const Call& call) {
  // Reused, so that its streams keep their memory.
  thread_local FrameWriter frame;
  const bool backward = passes == Passes::All && runs_backward(test_case);
  frame.text(test_case.signature->name);
  frame.word(backward ? (test_case.autograd == Autograd::Twice ? 2 : 1) : 0);
  frame.word(test_case.autograd != Autograd::Off);
  frame.word(call.element_limit);
  add_arguments(test_case, test_case.arguments, frame,
                call.in_use ? call.test_case.signature->skips_rows_of : "");
  frame.word(test_case.threads);
  frame.word(call.purpose);
  frame.word(test_case.transform);
  frame.word(test_case.deterministic);
  frame.word(test_case.guard);
  frame.word(test_case.steps.size());
  for (const SequenceStep& step : test_case.steps) {
    frame.word(step.action);
    frame.word(step.under);
    add_arguments(test_case, step.arguments, frame);
  }
  std::string bytes;
  frame.finish(FrameKind::Call, bytes);
  return bytes;
}

}  // namespace

int Call::runs_for_races() const {
  // Threads need some work to share, and a repeat must be cheap.
  const bool is_worth_it = frame.size() > 1 << 10 && element_limit < 1 << 18;
  return test_case.threads > 1 && is_worth_it && purpose != Purpose::Time &&
                 !needs_python(test_case) && table_with_skipped_rows(test_case) == nullptr
             ? 4
             : 1;
}

std::uint64_t Call::reply_size_limit() const {
  // Room for every argument, its storage and its gradient with sparse indices, at 8 bytes each.
  const std::uint64_t tensors = 16 + 4 * test_case.steps.size();
  return (std::uint64_t{1} << 20) + frame.size() +
         8 * tensors * static_cast<std::uint64_t>(element_limit);
}

Call encode_call(Case test_case, Passes passes, std::int64_t largest_result, Purpose purpose,
                 std::shared_ptr<const RowsInUse> in_use) {
  Call call{.test_case = std::move(test_case), .purpose = purpose, .in_use = std::move(in_use)};
  const Case& own = call.test_case;
  call.element_limit = 4096 + 4 * std::max(largest_result, element_count(call.as_judged()));
  call.frame = table_with_skipped_rows(own) != nullptr || own.call != kFunctionCall
                   ? call_frame(as_called(own), passes, call)
                   : call_frame(own, passes, call);
  return call;
}

}  // namespace bagcheck::protocol
