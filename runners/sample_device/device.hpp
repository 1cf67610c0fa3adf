#pragma once

#include <c10/core/Device.h>

namespace bagcheck::sample {

// The only device of this backend, "sample:0".
inline c10::Device device() { return {c10::DeviceType::PrivateUse1, 0}; }

}  // namespace bagcheck::sample
