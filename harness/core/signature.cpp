#include "core/signature.hpp"

#include <algorithm>

namespace bagcheck {

std::size_t Signature::slot_of(std::string_view parameter) const {
  return std::ranges::find(parameters, parameter, &Parameter::name) - parameters.begin();
}

const Signature& Signature::called_as(std::string_view call_name) const {
  if (call_name == call.name) return *this;
  return *std::ranges::find(other_calls, call_name,
                            [](const Signature& other) { return other.call.name; });
}

bool Signature::has_auxiliary_outputs() const {
  return std::ranges::any_of(outputs, &Output::auxiliary);
}

}  // namespace bagcheck
