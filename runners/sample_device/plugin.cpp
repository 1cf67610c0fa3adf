// The two functions that bagcheck's native runner looks for in a plugin. Both are optional.
#include <c10/macros/Export.h>

#include <string>

#include "fallback.hpp"
#include "faults.hpp"

// Called once, after loading. Returns null, or why the device cannot be used.
extern "C" C10_EXPORT const char* bagcheck_initialize() {
  const std::string& error = bagcheck::sample::fault_error();
  return error.empty() ? nullptr : error.c_str();
}

// The comma-separated names of the operators that fell back to CPU since the last call. The text
// is valid until the next call.
extern "C" C10_EXPORT const char* bagcheck_fallback_ops() {
  static std::string names;
  names = bagcheck::sample::take_fallback_ops();
  return names.c_str();
}
