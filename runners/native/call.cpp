#include "call.hpp"

#include <ATen/ops/ones_like.h>
#include <c10/core/GradMode.h>

#include "operators.hpp"
#include "results.hpp"

namespace bagcheck::native {
namespace {

class CallRun {
 public:
  CallRun(protocol::FrameReader& request, const Device& device)
      : device_(device),
        name_(request.text()),
        passes_(request.word()),
        grad_enabled_(request.word() != 0),
        results_(device.get(), request.word()),
        arguments_(request) {}

  void run() {
    try {
      for (TensorArgument& argument : arguments_.tensors()) argument.materialize(device_.get());
      const at::Tensor output = forward();
      if (passes_ > 0) backward(output);
      for (const TensorArgument& argument : arguments_.tensors()) results_.add_if_changed(argument);
    } catch (const std::exception&) {
      outcome_.status = Status::Raised;
      outcome_.message = current_error_text();
      device_.drain_error();
    }
  }

  void write(protocol::FrameWriter& reply) const {
    reply.word(results_.size());
    reply.word(outcome_.status);
    reply.word(outcome_.phase);
    reply.word(outcome_.forward);
    reply.word(outcome_.backward);
    reply.text(outcome_.message.substr(0, 2000));
    results_.write(reply);
  }

 private:
  void begin(Phase phase) {
    device_.synchronize();
    device_.take_execution();
    outcome_.phase = phase;
  }

  at::Tensor forward() {
    begin(Phase::Forward);
    const c10::AutoGradMode grad_mode(grad_enabled_);
    at::Tensor output = call_operator(name_, arguments_);
    device_.synchronize();
    outcome_.forward = device_.take_execution();
    results_.add({}, output);
    return output;
  }

  void backward(const at::Tensor& output) {
    const auto& tensors = arguments_.tensors();
    const auto given = std::ranges::find(tensors, true, &TensorArgument::upstream);
    const at::Tensor upstream = given != tensors.end() ? given->leaf : at::ones_like(output);
    // The output's wrong shape is the finding, and autograd would only raise.
    if (upstream.sizes() != output.sizes()) return;
    begin(Phase::Backward);
    for (std::int64_t left = passes_; left > 0; --left) {
      output.backward(upstream, /*retain_graph=*/left > 1);
    }
    device_.synchronize();
    outcome_.backward = device_.take_execution();
    for (const TensorArgument& argument : tensors) {
      if (!argument.requires_grad || !argument.leaf.grad().defined()) continue;
      results_.add({Role::Gradient, argument.name}, argument.leaf.grad(),
                   argument.leading > 0 ? Results::Rows::NonZero : Results::Rows::All);
    }
  }

  // In the order of the request, from which they are read.
  const Device& device_;
  std::string_view name_;
  std::int64_t passes_;
  bool grad_enabled_;
  Results results_;
  Arguments arguments_;
  Outcome outcome_;
};

}  // namespace

std::string current_error_text() {
  try {
    throw;
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  } catch (const std::exception& error) {
    return error.what();
  }
}

void answer_call(protocol::FrameReader& request, const Device& device,
                 protocol::FrameWriter& reply) {
  CallRun call(request, device);
  call.run();
  call.write(reply);
}

}  // namespace bagcheck::native
