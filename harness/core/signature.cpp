#include "core/signature.hpp"

#include <algorithm>

namespace bagcheck {

std::size_t Signature::slot_of(std::string_view parameter) const {
  return std::ranges::find(parameters, parameter, &Parameter::name) - parameters.begin();
}

}  // namespace bagcheck
