#include "core/case.hpp"

#include <algorithm>

namespace bagcheck {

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
  for (const Argument& argument : test_case.arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument)) count += tensor->count();
  }
  return count;
}

bool runs_backward(const Case& test_case) {
  return test_case.autograd != Autograd::Off &&
         std::ranges::any_of(test_case.arguments, [](const Argument& argument) {
           const auto* tensor = std::get_if<Tensor>(&argument);
           return tensor != nullptr && tensor->requires_grad();
         });
}

bool writes_in_place(const Case& test_case) {
  return std::ranges::any_of(test_case.signature->parameters, [&](const Parameter& parameter) {
    return test_case.gives(parameter.written_when);
  });
}

bool needs_python(const Case& test_case) {
  return std::ranges::any_of(test_case.arguments, [](const Argument& argument) {
    const auto* choice = std::get_if<EnumValue>(&argument);
    return choice != nullptr && choice->cpp.empty();
  });
}

const Tensor* huge_tensor(const Case& test_case) {
  for (const Argument& argument : test_case.arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    if (tensor != nullptr && tensor->skipped_rows() > 0) return tensor;
  }
  return nullptr;
}

Case with_shifted_indices(const Case& test_case) {
  Case shifted = test_case;
  for (std::size_t slot = 0; slot < shifted.arguments.size(); ++slot) {
    const Tensor* table = test_case.tensor(test_case.parameter(slot).rows_of);
    if (table == nullptr || table->skipped_rows() == 0) continue;
    Argument& argument = shifted.arguments[slot];
    // A negative row number counts from the end, which does not move.
    if (auto* row = std::get_if<std::int64_t>(&argument); row != nullptr && *row >= 0) {
      *row += table->skipped_rows();
    } else if (const Tensor* tensor = test_case.tensor(slot)) {
      std::vector<double> rows = tensor->values();
      for (double& each : rows) each += static_cast<double>(table->skipped_rows());
      argument = tensor->with_values(std::move(rows));
    }
  }
  return shifted;
}

}  // namespace bagcheck
