#pragma once

#include <c10/core/Allocator.h>

namespace bagcheck::sample {

// Hands out the device's memory, which is host memory under another name.
c10::Allocator* allocator();

}  // namespace bagcheck::sample
