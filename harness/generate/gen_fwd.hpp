#pragma once

// Declared only, to spare most of the harness RapidCheck's headers.
namespace rc {
template <typename T>
class Gen;
class Random;
}  // namespace rc

namespace bagcheck {
class Draw;
}  // namespace bagcheck
