// The transforms and the steps of a sequence, which only a Python program has.
#include <algorithm>

#include "ops/arguments.hpp"
#include "report/program/sections.hpp"

namespace bagcheck::program {
namespace {

template <typename Change>
std::string listed_as(const Words& names, Change change) {
  Words changed;
  std::ranges::transform(names, std::back_inserter(changed), change);
  return listed(changed);
}

std::string gradients_of(const Words& leaves) {
  return listed_as(leaves, [](const std::string& leaf) { return leaf + "_grad"; });
}

}  // namespace

Words CallWriter::leaves() const {
  Words names;
  for (std::size_t slot = 0; slot < call_.arguments.size(); ++slot) {
    if (call_.tensor(slot) != nullptr && call_.tensor(slot)->requires_grad())
      names.emplace_back(call_.parameter(slot).name);
  }
  return names;
}

Words CallWriter::batched(VmapOver over) const {
  Words names;
  for (const std::string_view name : call_.signature->batched_arguments(over)) {
    if (call_.gives(name)) names.emplace_back(name);
  }
  return names;
}

std::string CallWriter::tangent_of(const std::string& leaf) const {
  return call_.gives(leaf + "_tangent") ? leaf + "_tangent"
                                        : fmt::format("torch.ones_like({})", leaf);
}

void CallWriter::transformed_call() {
  const auto define_lookup = [&](const Words& parameters) {
    program_.block(fmt::format("def lookup({}):", listed(parameters)), [&] {
      plain_call();
      program_.line("return output");
    });
    return parameters;
  };
  switch (transform_) {
    case Transform::None:
    case Transform::DoubleBackward:
      if (call_.call == kPreparedCall) return prepared_calls();
      return call_.steps.empty() ? plain_call() : steps();
    case Transform::Compile:
      return compiled_call();
    case Transform::GraphCapture:
      return captured_call();
    case Transform::Autocast:
      return program_.block("with torch.autocast(device.type):", [&] { plain_call(); });
    case Transform::Opcheck:
      program_.include("python/bagcheck_runner/functions/registration.py");
      program_.block("with CustomCalls() as custom:", [&] { plain_call(); });
      return program_.line("assert not (error := custom.registration_error()), error");
    case Transform::PerSampleGrad:
      return per_sample_gradients();
    case Transform::Vmap: {
      const bool last = argument_of<EnumValue>(call_, "vmap_dim")->name == "last";
      return program_.statement(
          "output = torch.vmap(lookup{})({})", last ? ", -1" : "",
          listed_as(define_lookup(batched(vmap_over_of(call_))), [&](const std::string& name) {
            return last ? name + ".movedim(0, -1)" : name;
          }));
    }
    case Transform::Jvp:
      define_lookup(leaves());
      program_.line("forward_ad = torch.autograd.forward_ad");
      return program_.block("with forward_ad.dual_level():", [&] {
        program_.statement("duals = [{}]", listed_as(leaves(), [&](const std::string& leaf) {
                             return fmt::format("forward_ad.make_dual({}.detach(), {})", leaf,
                                                tangent_of(leaf));
                           }));
        program_.line("output, output_tangent = forward_ad.unpack_dual(lookup(*duals))");
      });
    case Transform::Jagged:
      program_.statement(
          "output = lookup({})",
          listed_as(define_lookup(batched(VmapOver::Input)), [&](const std::string& name) {
            return fmt::format("torch.nested.nested_tensor_from_jagged({}, jagged_offsets{})", name,
                               call_.gives("jagged_lengths") ? ", jagged_lengths" : "");
          }));
      program_.line("if output.is_nested:");
      program_.line(
          "    output = output.values() if output.lengths() is None else "
          "torch.cat(output.unbind())");
  }
}

void CallWriter::per_sample_gradients() {
  const std::string upstream(call_.signature->outputs.front().upstream);
  Words mapped = batched(vmap_over_of(call_));
  if (call_.gives(upstream)) mapped.push_back(upstream);
  Words parameters = leaves();
  Words positions;
  for (std::size_t index = 0; index < parameters.size(); ++index)
    positions.push_back(std::to_string(index));
  const auto is_leaf = [&](const std::string& name) {
    return std::ranges::count(leaves(), name) > 0;
  };
  std::ranges::remove_copy_if(mapped, std::back_inserter(parameters), is_leaf);
  program_.block(fmt::format("def loss({}):", listed(parameters)), [&] {
    plain_call();
    program_.line("return {}.sum(), output",
                  call_.gives(upstream) ? "(output * " + upstream + ")" : "output");
  });
  const auto dim_of = [&](const std::string& name) {
    return std::ranges::count(mapped, name) > 0 ? "0" : "None";
  };
  program_.line("per_sample = torch.vmap(torch.func.grad(loss, ({},), has_aux=True), ({},))",
                listed(positions), listed_as(parameters, dim_of));
  program_.statement("[{}], output = per_sample({})", gradients_of(leaves()),
                     listed_as(parameters, [&](const std::string& name) {
                       return is_leaf(name) ? name + ".detach()" : name;
                     }));
}

void CallWriter::second_backward() {
  const std::string_view upstream = call_.signature->outputs.front().upstream;
  program_.line("upstream = {}.detach().requires_grad_()",
                call_.gives(upstream) ? upstream : "torch.ones_like(output)");
  program_.line("first = torch.autograd.grad(output, [{}], upstream, create_graph=True)",
                listed(leaves()));
  program_.line("[{}] = first", gradients_of(leaves()));
  program_.line("[{}_grad] = torch.autograd.grad(first, upstream, [{}])", upstream,
                listed_as(leaves(), [&](const std::string& leaf) { return tangent_of(leaf); }));
}

void CallWriter::steps() {
  const Output& output = call_.signature->outputs.front();
  // With their upstream gradients, for the next backward.
  Words roots;
  Words upstreams;
  for (std::size_t index = 0; index < call_.steps.size(); ++index) {
    const SequenceStep& step = call_.steps[index];
    bool requires_grad = false;
    std::string upstream = fmt::format("torch.ones_like({})", step_variable(output.name, index));
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      const std::string name(call_.parameter(slot).name);
      const std::string own = step_variable(name, index);
      const Tensor* tensor = step.gives(slot) ? step.tensor(slot) : call_.tensor(slot);
      if (tensor == nullptr) continue;
      requires_grad |= tensor->requires_grad();
      if (name == output.upstream) upstream = step.gives(slot) ? own : name;
      if (step.action == Action::ZeroGrad && tensor->requires_grad())
        program_.line("{}.grad = None", name);
      if (!step.gives(slot) || step.action == Action::Call) continue;
      if (step.action != Action::Tie) {
        change(step.action, name, own);
        continue;
      }
      program_.comment(
          fmt::format("The next backward gives {} to {}, as another operator would.", own, name));
      roots.push_back(name);
      upstreams.push_back(own);
    }
    const auto write_call = [&] { call({step_variable(output.name, index)}, index); };
    if (step.under != GradMode::Usual) {
      program_.block(fmt::format("with torch.{}():", name_of(step.under)), write_call);
      continue;
    }
    if (step.action == Action::Call) write_call();
    if (step.action == Action::Call && requires_grad && call_.autograd != Autograd::Off) {
      roots.push_back(step_variable(output.name, index));
      upstreams.push_back(upstream);
    } else if (step.action == Action::Call) {
      program_.line("{0} = {0}.detach()", step_variable(output.name, index));
    }
    if (step.action != Action::Backward || roots.empty()) continue;
    program_.statement("torch.autograd.backward([{}], [{}])", listed(std::exchange(roots, {})),
                       listed(std::exchange(upstreams, {})));
  }
}

void CallWriter::change(Action action, std::string_view name, std::string_view value) {
  if (action == Action::ReplaceData) return program_.line("{}.data = {}", name, value);
  if (device_type(launch_) == "cuda")
    program_.line(
        "torch.cuda._sleep(2_000_000)  # So that a kernel on another stream overtakes the next "
        "line.");
  if (action == Action::Produce) return program_.line("{} = {} * 1", name, value);
  if (action == Action::WriteData) return program_.line("{}.data.copy_({})", name, value);
  program_.block("with torch.no_grad():", [&] { program_.line("{}.copy_({})", name, value); });
}

}  // namespace bagcheck::program
