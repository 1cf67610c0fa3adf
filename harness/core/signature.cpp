#include "core/signature.hpp"

#include <algorithm>

namespace bagcheck {

bool Parameter::has_axis(Axis axis) const { return std::ranges::count(axes, axis) > 0; }

bool Parameter::is_batched(VmapOver over) const {
  if (type == ParameterType::Upstream) return true;
  return has_axis(Axis::Rows) ? over != VmapOver::Input
                              : has_axis(Axis::Positions) && over != VmapOver::Weight;
}

std::size_t Signature::slot_of(std::string_view parameter) const {
  return std::ranges::find(parameters, parameter, &Parameter::name) - parameters.begin();
}

const Signature& Signature::called_as(std::string_view call_name) const {
  if (call_name == call.name) return *this;
  return *std::ranges::find(other_calls, call_name,
                            [](const Signature& other) { return other.call.name; });
}

std::vector<std::string_view> Signature::batched_arguments(VmapOver over) const {
  std::vector<std::string_view> names;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_passed() && parameter.is_batched(over)) names.push_back(parameter.name);
  }
  return names;
}

bool Signature::has_auxiliary_outputs() const {
  return std::ranges::any_of(outputs, &Output::auxiliary);
}

}  // namespace bagcheck
