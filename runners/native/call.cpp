#include "call.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/ones_like.h>
#include <c10/core/GradMode.h>

#include <utility>

#include <torch/csrc/autograd/autograd.h>
#include <chrono>
#include "operators.hpp"
#include "protocol/call.hpp"
#include "results.hpp"
#include "support/limits.hpp"
#include "trace.hpp"

namespace bagcheck::native {
namespace {

using Clock = std::chrono::steady_clock;

class CallRun {
 public:
  CallRun(protocol::FrameReader& request, const Device& device, const Operators& operators,
          const Guard& guard)
      : device_(device),
        guard_(guard),
        operator_(operators.named(request.text())),
        passes_(request.word()),
        grad_enabled_(request.word() != 0),
        results_(device.get(), request.word()),
        arguments_(request),
        preparation_(operator_.prepared_by.empty() ? nullptr
                                                   : &operators.named(operator_.prepared_by)) {
    const auto threads = static_cast<int>(request.word());
    if (threads != at::get_num_threads()) at::set_num_threads(threads);
    purpose_ = request.enumerator(protocol::Purpose::Time);
    request.word();  // The transform, which only Python has.
    const bool deterministic = request.word() != 0;
    at::globalContext().setDeterministicAlgorithms(deterministic, /*warn_only=*/false);
    guard_.begin(/*before=*/request.word() != 0);
  }

  /// Throws only what is no fault of the backend's.
  void run() {
    std::vector<at::Tensor> storages;
    for (const TensorArgument& argument : arguments_.tensors())
      storages.push_back(argument.build(guard_));
    try {
      auto storage = storages.begin();
      for (TensorArgument& argument : arguments_.tensors()) {
        argument.move_to(device_.get(), std::exchange(*storage++, {}));
      }
      if (preparation_ != nullptr) prepare();
      if (purpose_ == protocol::Purpose::Time) return time();
      if (purpose_ == protocol::Purpose::Trace) trace_.emplace();
      const Tensors outputs = forward();
      if (passes_ > 0) backward(outputs);
      outcome_.stage = Stage::Fetch;
      for (const TensorArgument& argument : arguments_.tensors()) results_.add_if_changed(argument);
      results_.find_aliases(arguments_.tensors());
    } catch (const std::exception&) {
      outcome_.status = Status::Raised;
      outcome_.message = current_error_text();
      device_.drain_error();
    }
    outcome_.breaches = results_.breaches();
    if (const auto fault = guard_.end(results_.in_memory())) outcome_.breaches.push_back(*fault);
  }

  void write(protocol::FrameWriter& reply) const {
    reply.word(results_.size());
    reply.word(outcome_.status);
    reply.word(outcome_.phase);
    reply.word(outcome_.forward);
    reply.word(outcome_.backward);
    // One byte more, so that the harness can tell that it was cut.
    reply.text(outcome_.message.substr(0, limits::kErrorBytes + 1));
    results_.write(reply);
    reply.word(outcome_.status == Status::Raised ? outcome_.stage : Stage::Pass);
    reply.word(outcome_.called);
    const auto operators =
        trace_ ? trace_->operators(operator_.kernels) : std::vector<std::string>();
    reply.word(operators.size());
    for (const std::string& name : operators) reply.text(name);
    reply.word(outcome_.contiguous);
    reply.word(0);  // Auxiliary outputs, which only Python can compare with fake ones.
    reply.word(outcome_.breaches.size());
    for (const Breach& breach : outcome_.breaches) {
      reply.word(breach.kind);
      reply.text(breach.tensor);
      reply.text(breach.text);
    }
    if (purpose_ != protocol::Purpose::Time) return;
    for (const Clock::duration time : best_times_)
      reply.word(std::chrono::nanoseconds(time).count());
  }

 private:
  void begin(Phase phase) {
    device_.synchronize();
    device_.take_execution();
    outcome_.phase = phase;
  }

  /// The form of auxiliary outputs is the backend's own affair, so its backward gets its own.
  void prepare() try {
    const Tensors outputs = preparation_->call(arguments_);
    for (std::size_t index = 0; index < preparation_->outputs.size(); ++index) {
      const Operator::Output& output = preparation_->outputs[index];
      if (output.auxiliary && outputs.at(index).numel() > 0)
        arguments_.replace(output.name, outputs[index]);
    }
  } catch (const std::exception&) {
    // Its forward is not written yet. The arguments that the harness sent stand in.
    device_.drain_error();
  }

  Tensors forward() {
    begin(Phase::Forward);
    const c10::AutoGradMode grad_mode(grad_enabled_);
    Tensors outputs = operator_.call(arguments_);
    device_.synchronize();
    outcome_.forward = device_.take_execution();
    outcome_.stage = Stage::Fetch;
    for (std::size_t index = 0; index < operator_.outputs.size(); ++index) {
      if (operator_.outputs[index].auxiliary) continue;
      results_.add({Role::Output, operator_.outputs[index].name}, outputs.at(index));
    }
    outcome_.contiguous =
        outputs.front().layout() != at::kStrided || outputs.front().is_contiguous();
    return outputs;
  }

  /// The outputs that have a gradient.
  Tensors roots_of(const Tensors& outputs) const {
    Tensors roots;
    for (std::size_t index = 0; index < operator_.outputs.size(); ++index) {
      if (!operator_.outputs[index].upstream.empty()) roots.push_back(outputs[index]);
    }
    return roots;
  }

  Tensors upstreams_for(const Tensors& outputs) const {
    Tensors upstreams;
    for (std::size_t index = 0; index < operator_.outputs.size(); ++index) {
      if (operator_.outputs[index].upstream.empty()) continue;
      const at::Tensor given = arguments_.tensor(operator_.outputs[index].upstream);
      upstreams.push_back(given.defined() ? given : at::ones_like(outputs[index]));
    }
    return upstreams;
  }

  void run_passes(const Tensors& roots, const Tensors& upstreams) const {
    for (std::int64_t left = passes_; left > 0; --left) {
      torch::autograd::backward({roots.begin(), roots.end()}, {upstreams.begin(), upstreams.end()},
                                /*retain_graph=*/left > 1);
    }
    device_.synchronize();
  }

  /// The shortest time of each pass, after a run that warms up. timing.py does the same.
  void time() {
    constexpr std::chrono::milliseconds kBudget(6);
    const c10::AutoGradMode grad_mode(grad_enabled_);
    Tensors upstreams;
    Clock::time_point deadline;
    for (int run = 0; run < 2 || Clock::now() < deadline; ++run) {
      for (TensorArgument& argument : arguments_.tensors()) {
        if (argument.requires_grad) argument.leaf.mutable_grad().reset();
      }
      begin(Phase::Forward);
      const auto start = Clock::now();
      const Tensors outputs = operator_.call(arguments_);
      device_.synchronize();
      const auto middle = Clock::now();
      outcome_.phase = Phase::Backward;
      if (run == 0) upstreams = upstreams_for(outputs);
      if (passes_ > 0) run_passes(roots_of(outputs), upstreams);
      const std::array times = {middle - start,
                                passes_ > 0 ? Clock::now() - middle : Clock::duration()};
      if (run == 0) deadline = Clock::now() + kBudget;
      for (std::size_t pass = 0; pass < times.size(); ++pass)
        best_times_.at(pass) =
            run <= 1 ? times.at(pass) : std::min(best_times_.at(pass), times.at(pass));
    }
  }

  void backward(const Tensors& outputs) {
    outcome_.stage = Stage::Pass;
    const Tensors roots = roots_of(outputs);
    const Tensors upstreams = upstreams_for(outputs);
    // The output's wrong shape is the finding, and autograd would only raise.
    if (!std::ranges::equal(roots, upstreams, {}, &at::Tensor::sizes, &at::Tensor::sizes)) return;
    begin(Phase::Backward);
    run_passes(roots, upstreams);
    outcome_.backward = device_.take_execution();
    outcome_.stage = Stage::Fetch;
    for (const TensorArgument& argument : arguments_.tensors()) {
      if (!argument.requires_grad || !argument.leaf.grad().defined()) continue;
      results_.add(
          {Role::Gradient, argument.name}, argument.leaf.grad(),
          argument.leading > 0 || argument.mapping ? Results::Rows::NonZero : Results::Rows::All);
    }
  }

  // In the order of the request, from which they are read.
  const Device& device_;
  const Guard& guard_;
  const Operator& operator_;
  std::int64_t passes_;
  bool grad_enabled_;
  Results results_;
  Arguments arguments_;
  const Operator* preparation_;
  Outcome outcome_;
  protocol::Purpose purpose_ = protocol::Purpose::Judge;
  std::array<Clock::duration, 2> best_times_{};
  std::optional<OperatorTrace> trace_;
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

void answer_call(protocol::FrameReader& request, const Device& device, const Operators& operators,
                 const Guard& guard, protocol::FrameWriter& reply) {
  CallRun call(request, device, operators, guard);
  call.run();
  call.write(reply);
}

}  // namespace bagcheck::native
