#include "slots.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

namespace bagcheck::guard {
namespace {

/// On each side. It is several rows of the widest table.
constexpr std::size_t kGap = std::size_t{1} << 19;
constexpr std::size_t kMargin = 256;
constexpr std::size_t kLargestSlot = std::size_t{1} << 25;

char* arena = nullptr;
std::size_t arena_size = 0;
std::size_t arena_used = 0;
/// In the order of their addresses.
std::array<Slot, 8192> slots;
std::atomic<std::size_t> slot_count = 0;
/// By whether they are read-only, and by the logarithm of their capacity.
std::array<std::array<Slot*, 26>, 2> free_slots{};

Slot*& free_list(std::size_t capacity, bool read_only) {
  return free_slots[read_only ? 1 : 0][std::countr_zero(capacity)];
}

void* map_nothing(char* address, std::size_t size) {
  const int placement = address != nullptr ? MAP_FIXED : 0;
  return ::mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement,
                -1, 0);
}

/// Maps one file twice, and returns the writable view.
char* map_read_only(char* pages, std::size_t size) {
  const int file = ::memfd_create("bagcheck-input", MFD_CLOEXEC);
  const bool mapped = ::ftruncate(file, static_cast<off_t>(size)) == 0 &&
                      ::mmap(pages, size, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
  void* alias =
      mapped ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  ::close(file);
  return alias != MAP_FAILED ? static_cast<char*>(alias) : nullptr;
}

Slot* new_slot(std::size_t capacity, bool read_only) {
  if (slot_count == slots.size() || arena_used + capacity + 2 * kGap > arena_size) return nullptr;
  char* pages = arena + arena_used + kGap;
  char* alias = read_only ? map_read_only(pages, capacity) : pages;
  if (alias == nullptr || (!read_only && ::mprotect(pages, capacity, PROT_READ | PROT_WRITE) != 0))
    return nullptr;
  arena_used += capacity + 2 * kGap;
  slots[slot_count] = {pages, alias, capacity};
  return &slots[slot_count++];
}

}  // namespace

std::size_t page_size() {
  static const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

std::span<char> Slot::margin_before() const {
  const std::size_t count = std::min<std::size_t>(data - pages, kMargin);
  return {data - count, count};
}

std::span<char> Slot::margin_after() const {
  return {data + size, std::min<std::size_t>(pages + capacity - (data + size), kMargin)};
}

void Slot::close_again() {
  map_nothing(pages - kGap, kGap);
  map_nothing(pages + capacity, kGap);
  if (is_read_only()) ::mprotect(pages, capacity, PROT_READ);
  is_opened = false;
}

bool reserve_slots() {
  constexpr std::size_t kSize = std::size_t{1} << 32;
  void* reserved = map_nothing(nullptr, kSize);
  if (reserved == MAP_FAILED) return false;
  arena = static_cast<char*>(reserved);
  arena_size = kSize;
  return true;
}

std::span<Slot> all_slots() { return {slots.data(), slot_count}; }

bool is_in_slots(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(arena) <
         arena_size;
}

Slot* slot_near(const void* address) {
  const std::span all = all_slots();
  const auto found = std::ranges::partition_point(
      all, [&](const Slot& slot) { return slot.pages + slot.capacity + kGap <= address; });
  return is_in_slots(address) && found != all.end() ? &*found : nullptr;
}

Slot* take_slot(std::size_t size, bool read_only) {
  if (size == 0 || size > kLargestSlot - 2 * kMargin) return nullptr;
  const std::size_t capacity = std::max(std::bit_ceil(size + 2 * kMargin), page_size());
  Slot*& first = free_list(capacity, read_only);
  return first != nullptr ? std::exchange(first, first->next_free) : new_slot(capacity, read_only);
}

void return_slot(Slot& slot) {
  slot.next_free = std::exchange(free_list(slot.capacity, slot.is_read_only()), &slot);
}

}  // namespace bagcheck::guard
