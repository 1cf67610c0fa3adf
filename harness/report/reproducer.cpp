#include "report/reproducer.hpp"

#include "model/errors.hpp"

namespace bagcheck {

std::string reproducer(const Case& /*test_case*/, const Launch& /*launch*/,
                       const Capabilities& /*capabilities*/, Language /*language*/) {
  throw RunError("--emit is not implemented yet");
}

}  // namespace bagcheck
