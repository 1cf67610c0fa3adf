#include "gen/export_case.hpp"

#include <nlohmann/json.hpp>

#include "core/case_json.hpp"
#include "ops/registry.hpp"
#include "query/condition_json.hpp"

namespace bagcheck {
namespace {

std::optional<gen::Tensor> export_tensor(const Tensor* tensor) {
  if (tensor == nullptr) return std::nullopt;
  const View& view = tensor->view();
  return gen::Tensor{.dtype = std::string(name_of(tensor->dtype())),
                     .sizes = {tensor->shape().begin(), tensor->shape().end()},
                     .strides = {view.strides.begin(), view.strides.end()},
                     .storage_offset = view.offset,
                     .storage = tensor->storage(),
                     .requires_grad = tensor->requires_grad()};
}

/// Null for None, and for a parameter that the operator lacks.
template <typename Value>
std::optional<Value> argument_of(const Case& test_case, std::string_view parameter) {
  if (!test_case.signature->has(parameter)) return std::nullopt;
  const auto* value =
      std::get_if<Value>(&test_case.value_of(test_case.signature->slot_of(parameter)));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

std::map<std::string, std::string> export_features(const Case& test_case) {
  const Json features = features_to_json(features_of(test_case));
  std::map<std::string, std::string> texts;
  for (const auto& [name, value] : features.items()) {
    texts[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return texts;
}

}  // namespace

gen::Case export_case(const Case& test_case) {
  const auto tensor = [&](std::string_view name) { return export_tensor(test_case.tensor(name)); };
  const auto flag = [&](std::string_view name) {
    return argument_of<bool>(test_case, name).value_or(false);
  };
  return {.op = std::string(test_case.signature->name),
          .input = *tensor("input"),
          .weight = *tensor("weight"),
          .padding_idx = argument_of<std::int64_t>(test_case, "padding_idx"),
          .max_norm = argument_of<double>(test_case, "max_norm"),
          .norm_type = *argument_of<double>(test_case, "norm_type"),
          .scale_grad_by_freq = flag("scale_grad_by_freq"),
          .sparse = flag("sparse"),
          .offsets = tensor("offsets"),
          .mode = std::string(argument_of<EnumValue>(test_case, "mode").value_or(EnumValue()).name),
          .per_sample_weights = tensor("per_sample_weights"),
          .include_last_offset = flag("include_last_offset"),
          .grad_output = tensor("grad_output"),
          .features = export_features(test_case),
          .json = compact_json(case_to_json(test_case))};
}

}  // namespace bagcheck
