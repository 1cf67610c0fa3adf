// Notes the first stray access of a call, and puts it into words.
#pragma once

#include "slots.hpp"

namespace bagcheck::guard {

struct Fault {
  bool is_within_buffer() const {
    return address >= buffer.data && address < buffer.data + buffer.size;
  }

  /// Null if there is no fault.
  Slot* slot = nullptr;
  /// The slot as it was then.
  Slot buffer{};
  const char* address = nullptr;
  bool is_write = false;
  /// Empty if only a margin has shown it.
  std::array<void*, 12> stack{};
};

/// Puts the handler of SIGSEGV before any other.
void catch_faults();
/// Forgets the last call's fault.
void expect_faults(bool fatal);
Fault& first_fault();

/// Notes a write to the slot's margins, and repairs them.
void check_margins(Slot& slot);
const char* describe(const Fault& fault);
[[noreturn]] void die(const char* cause);

}  // namespace bagcheck::guard
