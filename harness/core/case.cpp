#include "core/case.hpp"
#include "core/tensor_file.hpp"

#include <algorithm>

namespace bagcheck {
namespace {

bool any_requires_grad(const std::vector<Argument>& arguments) {
  return std::ranges::any_of(arguments, [](const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    return tensor != nullptr && tensor->requires_grad();
  });
}

void add_step_result_names(const Case& test_case, std::vector<ResultName>& names) {
  for (std::size_t index = 0; index < test_case.steps.size(); ++index) {
    const SequenceStep& step = test_case.steps[index];
    if (step.action != Action::Call) continue;
    names.push_back({Role::Output, test_case.signature->outputs.front().name, index});
    for (std::size_t slot = 0; slot < step.arguments.size(); ++slot) {
      if (step.gives(slot))
        names.push_back({Role::Gradient, test_case.parameter(slot).name, index});
    }
  }
}

}  // namespace

const Tensor* Case::tensor(std::string_view parameter) const {
  const std::size_t slot = signature->slot_of(parameter);
  return slot < arguments.size() ? tensor(slot) : nullptr;
}

bool Case::gives(std::string_view parameter) const {
  const std::size_t slot = signature->slot_of(parameter);
  return slot < arguments.size() && !std::holds_alternative<std::monostate>(arguments[slot]);
}

const Argument& Case::value_of(std::size_t slot) const {
  return std::holds_alternative<std::monostate>(arguments[slot]) ? parameter(slot).default_value
                                                                 : arguments[slot];
}

std::int64_t element_count(const Case& test_case) {
  std::int64_t count = 0;
  for_each_tensor(test_case, [&](const Tensor& tensor, std::size_t) { count += tensor.count(); });
  return count;
}

std::vector<const TensorFile*> tensor_files(const Case& test_case) {
  std::vector<const TensorFile*> files;
  for_each_tensor(test_case, [&](const Tensor& tensor, std::size_t) {
    if (tensor.file()) files.push_back(tensor.file().get());
  });
  for (const Case& earlier : test_case.after) {
    std::ranges::copy(tensor_files(earlier), std::back_inserter(files));
  }
  return files;
}

std::string tensor_file_error(const Case& test_case) {
  for (const TensorFile* file : tensor_files(test_case)) {
    if (!file->error.empty()) return file->error;
  }
  return "";
}

Case with_unread_files(Case test_case) {
  for_each_tensor(test_case, [](Tensor& tensor, std::size_t) {
    if (tensor.file()) tensor = tensor.unread();
  });
  for (Case& earlier : test_case.after) earlier = with_unread_files(std::move(earlier));
  return test_case;
}

Case call_at(const Case& test_case, std::size_t step) {
  Case call{test_case.signature, test_case.arguments, test_case.autograd,  test_case.threads,
            test_case.guard,     test_case.call,      test_case.transform, test_case.deterministic};
  const SequenceStep& own = test_case.steps.at(step);
  for (std::size_t slot = 0; slot < own.arguments.size(); ++slot) {
    if (own.gives(slot)) call.arguments[slot] = own.arguments[slot];
  }
  return call;
}

VmapOver vmap_over_of(const Case& test_case) {
  const Argument& argument = test_case.value_of(test_case.signature->slot_of("vmap_over"));
  return static_cast<VmapOver>(
      *find_name(std::get<EnumValue>(argument).name, names_of<VmapOver>()));
}

bool runs_backward(const Case& test_case) {
  if (test_case.autograd == Autograd::Off || test_case.transform == Transform::Jvp) return false;
  bool has_leaf = any_requires_grad(test_case.arguments);
  for (const SequenceStep& step : test_case.steps) {
    if (has_leaf && step.action == Action::Backward) return true;
    has_leaf = has_leaf || any_requires_grad(step.arguments);
  }
  return has_leaf && test_case.steps.empty();
}

const Tensor* tensor_after_steps(const Case& test_case, std::string_view parameter) {
  const Tensor* latest = test_case.tensor(parameter);
  if (latest == nullptr) return nullptr;
  for (const SequenceStep& step : test_case.steps) {
    const Tensor* given = step.tensor(test_case.signature->slot_of(parameter));
    if (given != nullptr && step.changes_arguments()) latest = given;
  }
  return latest;
}

bool has_work(const Case& test_case) {
  return std::ranges::none_of(test_case.signature->parameters, [&](const Parameter& parameter) {
    return parameter.required && parameter.is_tensor() &&
           test_case.tensor(parameter.name)->count() == 0;
  });
}

bool writes_in_place(const Case& test_case) {
  return std::ranges::any_of(test_case.signature->parameters, [&](const Parameter& parameter) {
    return test_case.gives(parameter.written_when);
  });
}

bool may_be_written(const Case& test_case, std::size_t slot) {
  const std::string_view option = test_case.parameter(slot).written_when;
  const std::size_t option_slot = test_case.signature->slot_of(option);
  return test_case.gives(option) ||
         std::ranges::any_of(test_case.steps, [&](const SequenceStep& step) {
           return step.changes_arguments() ? step.gives(slot)
                                           : !option.empty() && step.gives(option_slot);
         });
}

bool needs_python(const Case& test_case) {
  return test_case.transform != Transform::None || !test_case.steps.empty() ||
         test_case.called().call.cpp_function.empty();
}

bool has_python_only_argument(const Case& test_case) {
  return std::ranges::any_of(test_case.arguments, [](const Argument& argument) {
    const auto* choice = std::get_if<EnumValue>(&argument);
    return choice != nullptr && choice->cpp.empty();
  });
}

const Tensor* table_with_skipped_rows(const Case& test_case) {
  for (const Argument& argument : test_case.arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    if (tensor != nullptr && tensor->skipped_rows() > 0) return tensor;
  }
  return nullptr;
}

Case with_shifted_indices(const Case& test_case) {
  Case shifted = test_case;
  const Tensor* table = table_with_skipped_rows(test_case);
  for (std::size_t slot = 0; table != nullptr && slot < shifted.arguments.size(); ++slot) {
    if (test_case.parameter(slot).points_into.empty()) continue;
    Argument& argument = shifted.arguments[slot];
    if (auto* row = std::get_if<std::int64_t>(&argument)) {
      // A negative row number counts from the end, and the last row stays the last.
      *row = *row >= 0 ? table->first_row() + *row * table->row_step()
                       : (*row + 1) * table->row_step() - 1;
    } else if (const Tensor* tensor = test_case.tensor(slot)) {
      const auto first = static_cast<double>(table->first_row());
      const auto step = static_cast<double>(table->row_step());
      std::vector<double> rows = tensor->values();
      for (double& each : rows) each = first + each * step;
      argument = tensor->with_values(std::move(rows));
    }
  }
  return shifted;
}

Case as_called(const Case& test_case) {
  Case shifted = with_shifted_indices(test_case);
  const Signature& signature = test_case.called();
  if (&signature == test_case.signature) return shifted;
  Case called = shifted;
  called.signature = &signature;
  called.arguments.clear();
  for (const Parameter& parameter : signature.parameters) {
    Argument& argument = called.arguments.emplace_back();
    if (!shifted.signature->has(parameter.name)) continue;
    const std::size_t slot = shifted.signature->slot_of(parameter.name);
    argument = parameter.required ? shifted.value_of(slot) : shifted.arguments[slot];
    if (const Tensor* tensor = shifted.tensor(slot); tensor && !parameter.differentiable) {
      argument = tensor->with_grad(false);
    }
  }
  if (signature.call.derive_arguments != nullptr) signature.call.derive_arguments(shifted, called);
  return called;
}

std::vector<ResultName> result_names(const Case& test_case) {
  std::vector<ResultName> names;
  for (const Output& output : test_case.called().outputs) {
    if (output.auxiliary || !output.gradient_of.empty()) continue;
    names.push_back({Role::Output, output.name});
    if (test_case.transform == Transform::Jvp) names.push_back({Role::Tangent, output.name});
    if (test_case.transform == Transform::DoubleBackward) {
      names.push_back({Role::Gradient, output.upstream});
    }
  }
  for (const Parameter& parameter : test_case.signature->parameters) {
    if (test_case.tensor(parameter.name) == nullptr) continue;
    for (const Role role : {Role::Gradient, Role::InputAfter, Role::StorageAfter}) {
      names.push_back({role, parameter.name});
    }
  }
  add_step_result_names(test_case, names);
  return names;
}

}  // namespace bagcheck
