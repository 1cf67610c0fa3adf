#include "results/timings.hpp"

#include <fmt/format.h>

namespace bagcheck {

std::string time_text(double seconds) {
  const double milliseconds = 1000 * seconds;
  return fmt::format("{:.{}f} ms", milliseconds, milliseconds < 1 ? 3 : milliseconds < 100 ? 2 : 0);
}

}  // namespace bagcheck
