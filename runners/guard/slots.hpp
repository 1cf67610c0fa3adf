// Pages for one buffer each, with inaccessible ones on both sides. They are reused, as changing a
// page's protection for each buffer would cost more than a small case does.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace bagcheck::guard {

enum class Owner : std::uint8_t { Nobody, Tensor, Input, ReadOnlyInput, Malloc };
using Name = std::array<char, 40>;

struct Slot {
  /// The bytes that lie beside the buffer on its own pages, where no guard page can.
  std::span<char> margin_before() const;
  std::span<char> margin_after() const;
  /// Where the runner can write to `address`, even if the backend cannot.
  char* writable(const char* address) const { return alias + (address - pages); }
  bool is_read_only() const { return alias != pages; }
  /// Takes back the access that a fault was given.
  void close_again();

  char* pages = nullptr;
  /// The same memory, writable.
  char* alias = nullptr;
  std::size_t capacity = 0;
  Slot* next_free = nullptr;

  Owner owner = Owner::Nobody;
  /// Tells its buffers apart.
  std::uint64_t serial = 0;
  char* data = nullptr;
  std::size_t size = 0;
  Name name{};
  /// What its margins hold.
  char canary = 0;
  bool is_opened = false;
};

/// False if the address space is too small.
bool reserve_slots();
std::span<Slot> all_slots();
bool is_in_slots(const void* address);
/// The slot that the address is in or nearest to; null beyond the last. Safe in a signal handler.
Slot* slot_near(const void* address);

/// Null for a buffer above 32 MiB, and once there is no room. The caller holds the lock.
Slot* take_slot(std::size_t size, bool read_only);
void return_slot(Slot& slot);

std::size_t page_size();

}  // namespace bagcheck::guard
