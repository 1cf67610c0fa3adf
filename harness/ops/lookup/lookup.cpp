#include "ops/lookup/lookup.hpp"

#include <algorithm>
#include <numeric>

namespace bagcheck::lookup {
namespace {

/// Calls `visit(field)` on the field that holds the optional parameter of this name.
template <typename AnyLookup, typename Visit>
void with_field(AnyLookup& lookup, std::string_view name, Visit visit) {
  if (name == "offsets") return visit(lookup.offsets);
  if (name == "per_sample_weights") return visit(lookup.sample_weights);
  if (name == "grad_output") return visit(lookup.grad_output);
  if (name == "mode") return visit(lookup.mode);
  if (name == "padding_idx") return visit(lookup.padding_idx);
  if (name == "max_norm") return visit(lookup.max_norm);
  if (name == "norm_type") return visit(lookup.norm_type);
  if (name == "scale_grad_by_freq") return visit(lookup.scale_grad_by_freq);
  if (name == "sparse") return visit(lookup.sparse);
  if (name == "include_last_offset") return visit(lookup.include_last_offset);
}

template <typename Value>
void assign_field(Value& field, const Argument& argument) {
  field = std::get<Value>(argument);
}
template <typename Value>
void assign_field(std::optional<Value>& field, const Argument& argument) {
  field = std::get<Value>(argument);
}

void assign_field(Mode& mode, const Argument& argument) {
  const Names names = names_of<Mode>();
  mode = static_cast<Mode>(std::ranges::find(names, std::get<EnumValue>(argument).name) -
                           names.begin());
}

// Arguments at PyTorch's default are left out, but for the mode, which readers want to see.
Argument argument_from(Mode mode, const Parameter& parameter) {
  return parameter.choices[static_cast<std::size_t>(mode)];
}

template <typename Value>
Argument argument_from(Value value, const Parameter& parameter) {
  return std::get<Value>(parameter.default_value) == value ? Argument() : Argument(value);
}

template <typename Value>
Argument argument_from(const std::optional<Value>& field, const Parameter& /*parameter*/) {
  return field ? Argument(*field) : Argument();
}

std::optional<Bounds> bounds_from_offsets(const Lookup& lookup) {
  if (!lookup.offsets || lookup.offsets->rank() != 1 || is_floating(lookup.offsets->dtype())) {
    return std::nullopt;
  }
  Bounds bounds;
  bounds.reserve(lookup.offsets->values().size() + 1);
  bounds.assign(lookup.offsets->values().begin(), lookup.offsets->values().end());
  if (!lookup.include_last_offset) bounds.push_back(lookup.input.count());
  const bool divides = !bounds.empty() && bounds.front() == 0 &&
                       bounds.back() == lookup.input.count() && std::ranges::is_sorted(bounds);
  return divides ? std::optional(std::move(bounds)) : std::nullopt;
}

}  // namespace

std::optional<std::int64_t> Lookup::padding_row() const {
  if (!padding_idx) return std::nullopt;
  return *padding_idx < 0 ? *padding_idx + rows() : *padding_idx;
}

Lookup from_case(const Case& test_case) {
  const OpName op = test_case.signature->has("offsets") ? OpName::EmbeddingBag : OpName::Embedding;
  Lookup lookup{.op = op, .input = *test_case.tensor(0), .weight = *test_case.tensor(1)};
  for (std::size_t slot = 2; slot < test_case.arguments.size(); ++slot) {
    const Argument& argument = test_case.value_of(slot);
    if (std::holds_alternative<std::monostate>(argument)) continue;
    with_field(lookup, test_case.parameter(slot).name,
               [&](auto& field) { assign_field(field, argument); });
  }
  lookup.autograd = test_case.autograd;
  lookup.threads = test_case.threads;
  lookup.guard = test_case.guard;
  return lookup;
}

Case to_case(const Lookup& lookup, const Signature& signature) {
  Case test_case;
  test_case.signature = &signature;
  test_case.arguments.reserve(signature.parameters.size());
  test_case.arguments.emplace_back(lookup.input);
  test_case.arguments.emplace_back(lookup.weight);
  for (const Parameter& parameter : std::span(signature.parameters).subspan(2)) {
    Argument& argument = test_case.arguments.emplace_back();
    with_field(lookup, parameter.name,
               [&](const auto& field) { argument = argument_from(field, parameter); });
  }
  test_case.autograd = lookup.autograd;
  test_case.threads = lookup.threads;
  test_case.guard = lookup.guard;
  return test_case;
}

std::optional<Bounds> bounds_of(const Lookup& lookup) {
  const Tensor& input = lookup.input;
  if (lookup.weight.rank() != 2 || is_floating(input.dtype()) ||
      (lookup.sample_weights && lookup.sample_weights->shape() != input.shape())) {
    return std::nullopt;
  }
  if (lookup.bagged() && input.rank() == 1) return bounds_from_offsets(lookup);
  if (lookup.bagged() && (input.rank() != 2 || lookup.offsets)) return std::nullopt;
  const std::int64_t length = lookup.bagged() ? input.size(1) : 1;
  Bounds bounds(static_cast<std::size_t>(lookup.bagged() ? input.size(0) : input.count()) + 1);
  for (std::int64_t bag = 0; bag < std::ssize(bounds); ++bag) bounds[bag] = bag * length;
  return bounds;
}

Shape output_shape(const Lookup& lookup) {
  Shape shape = lookup.input.shape();
  if (lookup.bagged() && lookup.offsets) {
    shape = {lookup.offsets->count() - (lookup.include_last_offset ? 1 : 0)};
  } else if (lookup.bagged()) {
    shape.pop_back();
  }
  shape.push_back(lookup.columns());
  return shape;
}

}  // namespace bagcheck::lookup
