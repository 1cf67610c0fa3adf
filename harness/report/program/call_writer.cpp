#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "ops/arguments.hpp"
#include "report/program/literals.hpp"
#include "report/program/sections.hpp"
#include "support/errors.hpp"

namespace bagcheck::program {
namespace {

/// A program has no access to these modules, and so gets a copy of their source.
constexpr std::string_view kOwnFunctions = "bagcheck_runner.functions.";

}  // namespace

CallWriter::CallWriter(Program& program, const Launch& launch, const PreparedCase& prepared)
    : program_(program),
      launch_(launch),
      prepared_(prepared),
      call_(as_called(prepared.test_case())),
      transform_(call_.transform) {
  if (!program.in_python() && !call_.steps.empty())
    throw InputError("--emit cpp: only Python runs the steps of a sequence; use --emit python");
  if (!program.in_python() && needs_python(prepared.test_case()))
    throw InputError("--emit cpp: only Python has this call or transform; use --emit python");
  // Only the forward has to refuse.
  if (prepared.validity().requirement != Requirement::Refuse) return;
  if (transform_ == Transform::PerSampleGrad) transform_ = Transform::Vmap;
  if (transform_ == Transform::DoubleBackward) transform_ = Transform::None;
}

std::string CallWriter::full_name(const Signature& called, Language language) {
  const std::string_view module = called.call.python_module;
  if (language == Language::Cpp)
    return boost::replace_first_copy(std::string(called.call.cpp_function),
                                     "F::", "torch::nn::functional::");
  if (module.starts_with(kOwnFunctions)) return std::string(called.name);
  return fmt::format("{}.{}", module.empty() ? "entry" : module, called.name);
}

std::string CallWriter::function(const Signature& called) {
  const std::string module(called.call.python_module);
  if (!program_.in_python()) {
    program_.import(fmt::format("#include <{}>", called.call.cpp_header));
  } else if (module.starts_with(kOwnFunctions)) {
    program_.include(fmt::format("python/{}.py", boost::replace_all_copy(module, ".", "/")));
  } else if (module == "torch.nn.functional") {
    program_.import("import torch.nn.functional as F");
    return fmt::format("F.{}", called.name);
  } else if (!module.empty() && !module.starts_with("torch.ops.")) {
    program_.import("import " + module);
  }
  return full_name(called, program_.language());
}

Words CallWriter::outputs() const {
  Words names;
  for (std::size_t index = 0; index < call_.steps.size(); ++index) {
    if (call_.steps[index].action == Action::Call)
      names.push_back(step_variable(call_.signature->outputs.front().name, index));
  }
  for (const Output& output : call_.signature->outputs) {
    if (call_.steps.empty()) names.emplace_back(output.name);
  }
  return names;
}

void CallWriter::variable(std::string_view name, const Tensor& tensor, std::size_t slot) {
  const Language language = program_.language();
  const std::string_view type = program_.pick("", "at::Tensor ");
  const std::string_view leaf = tensor.requires_grad() ? ".requires_grad_()" : "";
  const std::string shape = shape_literal(language, tensor.full_shape());
  std::string values = program_.values().argument(tensor);
  if (is_guarded(launch_) && launch_.device == "cpu" && tensor.skipped_rows() == 0) {
    values = fmt::format(
        R"(guard.place({}, "{}"{}))", values, name,
        may_be_written(call_, slot) ? program_.pick(", writable=True", ", /*writable=*/true") : "");
  }
  if (is_view(tensor)) {
    program_.statement("{}{}_storage = {}.to(device)", type, name, values);
    program_.statement("{0}{1} = {1}_storage.as_strided({2}, {3}, {4}).detach(){5}", type, name,
                       shape, shape_literal(language, tensor.view().strides), tensor.view().offset,
                       leaf);
  } else if (tensor.skipped_rows() == 0) {
    program_.statement("{}{} = {}.to(device){}", type, name, values, leaf);
  } else {
    const std::string dtype = dtype_literal(language, tensor.dtype());
    if (program_.in_python()) {
      program_.statement("{} = torch.zeros({}, dtype={})", name, shape, dtype);
      program_.statement("{}[{}::{}] = {}", name, tensor.first_row(), tensor.row_step(), values);
    } else {
      program_.statement("at::Tensor {} = at::zeros({}, {})", name, shape, dtype);
      program_.statement("{}.slice(0, {}, INT64_MAX, {}).copy_({})", name, tensor.first_row(),
                         tensor.row_step(), values);
    }
    program_.statement("{0} = {0}.to(device){1}", name, leaf);
  }
}

void CallWriter::variables() {
  program_.statement("{}set_num_threads({})", program_.pick("torch.", "at::"), call_.threads);
  for (std::size_t slot = 0; slot < call_.arguments.size(); ++slot) {
    if (const Tensor* tensor = call_.tensor(slot))
      variable(call_.parameter(slot).name, *tensor, slot);
  }
  for (std::size_t index = 0; index < call_.steps.size(); ++index) {
    for (std::size_t slot = 0; slot < call_.arguments.size(); ++slot) {
      if (const Tensor* tensor = call_.steps[index].tensor(slot))
        variable(step_variable(call_.parameter(slot).name, index), *tensor, slot);
    }
  }
  if (!program_.in_python()) program_.statement("at::Tensor {}", listed(outputs()));
}

std::string CallWriter::callee() {
  const Signature& called = *call_.signature;
  const std::string own = function(called);
  const bool is_replaced = program_.in_python() && !launch_.entry.empty() &&
                           call_.call == kFunctionCall && !called.call.python_module.empty();
  return is_replaced ? fmt::format(R"(getattr(entry, "{}", {}))", called.name, own) : own;
}

void CallWriter::call(const Words& outputs, std::optional<std::size_t> step) {
  const Signature& called = *call_.signature;
  const bool has_options = !program_.in_python() && !called.call.cpp_options.empty();
  if (has_options) {
    program_.statement("{} options", boost::replace_first_copy(std::string(called.call.cpp_options),
                                                               "F::", "torch::nn::functional::"));
  }
  Words arguments;
  for (std::size_t slot = 0; slot < call_.arguments.size(); ++slot) {
    const Parameter& parameter = call_.parameter(slot);
    const bool of_step = step && call_.steps[*step].gives(slot);
    const bool positional = parameter.required || (!program_.in_python() && !has_options);
    if (!parameter.is_passed() || !(positional || of_step || call_.gives(parameter.name))) continue;
    const std::string value =
        of_step ? argument_literal(Language::Python, step_variable(parameter.name, *step),
                                   call_.steps[*step].arguments[slot])
                : argument_literal(program_.language(), parameter.name, call_.value_of(slot));
    if (positional || program_.in_python()) {
      arguments.push_back(positional ? value : fmt::format("{}={}", parameter.name, value));
    } else {
      program_.statement("options.{}({})", parameter.name, value);
    }
  }
  if (has_options) arguments.emplace_back("options");
  if (program_.in_python() && !launch_.entry.empty() && !called.call.wraps.empty())
    arguments.push_back(fmt::format(R"(function=getattr(entry, "{}", None))", called.call.wraps));
  const bool ties = !program_.in_python() && outputs.size() > 1;
  program_.statement("{} = {}({})", ties ? "std::tie(" + listed(outputs) + ")" : listed(outputs),
                     callee(), listed(arguments));
}

void CallWriter::plain_call() { call(outputs(), std::nullopt); }

void CallWriter::prepare_auxiliary_inputs() {
  const std::vector<Signature>& others = prepared_.test_case().signature->other_calls;
  const auto kernel =
      std::ranges::find(others, call_.signature->call.prepared_by, &Signature::name);
  if (kernel == others.end()) return;
  Words arguments;
  for (const Parameter& parameter : kernel->parameters) {
    if (!parameter.is_passed()) continue;
    const Argument& value = call_.value_of(call_.signature->slot_of(parameter.name));
    arguments.push_back(argument_literal(program_.language(), parameter.name, value));
  }
  program_.comment("The auxiliary inputs are the backend's own, if it has them.");
  program_.ignoring_errors([&] {
    program_.statement("{}own = {}({})", program_.pick("", "const auto "), function(*kernel),
                       listed(arguments));
    for (std::size_t index = 0; index < kernel->outputs.size(); ++index) {
      const std::string_view name = kernel->outputs[index].name;
      if (!kernel->outputs[index].auxiliary) continue;
      program_.in_python()
          ? program_.line("{0} = own[{1}] if own[{1}].numel() else {0}", name, index)
          : program_.line("if (std::get<{1}>(own).numel() > 0) {0} = std::get<{1}>(own);", name,
                          index);
    }
  });
}

void CallWriter::forward() {
  prepare_auxiliary_inputs();
  if (call_.autograd != Autograd::Off) {
    transformed_call();
  } else {
    program_.block(program_.pick("with torch.no_grad():", "{"), [&] {
      if (!program_.in_python()) program_.statement("at::NoGradGuard no_grad");
      transformed_call();
    });
  }
  write_synchronize(program_, launch_);
}

bool CallWriter::has_backward() const {
  // Under these transforms and in a sequence, it is part of the forward's code.
  return runs_backward(call_) && call_.steps.empty() &&
         call_.transform != Transform::PerSampleGrad &&
         call_.transform != Transform::GraphCapture &&
         prepared_.validity().requirement != Requirement::Refuse;
}

void CallWriter::backward() {
  if (!has_backward()) return;
  if (transform_ == Transform::DoubleBackward) return second_backward();
  std::vector<Output> roots = call_.signature->outputs;
  std::erase_if(roots, [](const Output& output) { return output.upstream.empty(); });
  const std::size_t calls = roots.size() * (call_.autograd == Autograd::Twice ? 2 : 1);
  const std::int64_t iterations = argument_of<std::int64_t>(call_, "iterations").value_or(1);
  for (std::size_t index = 0; index < calls; ++index) {
    const Output& root = roots[index % roots.size()];
    const std::string ones =
        fmt::format("{}ones_like({})", program_.pick("torch.", "at::"), root.name);
    program_.statement(
        "{}.backward({}{})", root.name, call_.gives(root.upstream) ? root.upstream : ones,
        index + 1 < calls ? program_.pick(", retain_graph=True", ", /*retain_graph=*/true") : "");
  }
  if (iterations > 1) {
    program_.block(fmt::format("for _ in range({}):", iterations - 1), [&] {
      call({"again"}, std::nullopt);
      program_.line("again.backward({})",
                    call_.gives("grad_output") ? "grad_output" : "torch.ones_like(again)");
    });
  }
  write_synchronize(program_, launch_);
}

void CallWriter::whole_call() {
  forward();
  // A lazy device computes, and raises, only when a result is fetched.
  for (const std::string& output : outputs()) {
    if (device_type(launch_) != "meta") program_.statement("{}.cpu()", output);
  }
  backward();
}

}  // namespace bagcheck::program
