// The allocation functions that take the place of libc's, and the guard's interface.
#include "guard.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>

#include "faults.hpp"
#include "redirect.hpp"

namespace bagcheck::guard {
namespace {

/// NaN in every floating dtype, and -1 as an index.
constexpr char kPoison = '\xff';
/// A compiler that a backend runs keeps many small objects, which would use up the slots.
constexpr int kMostMallocs = 256;

std::mutex lock;
std::atomic<bool> in_call = false;
bool starts_at_guard = false;
int mallocs = 0;
int buffers_in_call = 0;
thread_local Slot* next_tensor = nullptr;

void redirect_new_libraries();

Slot* place(std::size_t size, std::size_t alignment, Owner owner) {
  if (!in_call || alignment > 256) return nullptr;
  const std::scoped_lock locked(lock);
  if (owner == Owner::Malloc && mallocs == kMostMallocs) return nullptr;
  Slot* slot = take_slot(size, owner == Owner::ReadOnlyInput);
  if (slot == nullptr) return nullptr;
  mallocs += owner == Owner::Malloc ? 1 : 0;
  slot->owner = owner;
  ++slot->serial;
  slot->name[0] = '\0';
  slot->size = size;
  slot->data =
      slot->pages + (starts_at_guard ? 0 : (slot->capacity - size) / alignment * alignment);
  // Adding to a NaN would leave it as it is, so margins that can be written hold a tiny number. It
  // differs from the neighbours', or copying one margin to another would not show.
  slot->canary = slot->is_read_only() ? kPoison : static_cast<char>(1 + buffers_in_call++ % 7);
  for (const std::span margin : {slot->margin_before(), slot->margin_after()})
    std::memset(slot->writable(margin.data()), slot->canary, margin.size());
  return slot;
}

void* guarded(std::size_t size, std::size_t alignment, Owner owner, char filling = kPoison) {
  const Slot* slot = place(size, alignment, owner);
  return slot != nullptr ? std::memset(slot->data, filling, size) : nullptr;
}

/// False if the address is not the guard's.
bool release(void* address) {
  if (!is_in_slots(address)) return false;
  const std::scoped_lock locked(lock);
  Slot* slot = slot_near(address);
  if (slot == nullptr || slot->owner == Owner::Nobody || slot->data != address)
    die("frees a buffer twice, or at another address than its start");
  check_margins(*slot);
  mallocs -= std::exchange(slot->owner, Owner::Nobody) == Owner::Malloc ? 1 : 0;
  return_slot(*slot);
  return true;
}

int new_posix_memalign(void** result, std::size_t alignment, std::size_t size) {
  // A backend may load its library in its first call.
  if (in_call) redirect_new_libraries();
  const Slot* input = std::exchange(next_tensor, nullptr);
  *result = input != nullptr ? input->data : guarded(size, alignment, Owner::Tensor);
  return *result != nullptr ? 0 : ::posix_memalign(result, alignment, size);
}

void* new_aligned_alloc(std::size_t alignment, std::size_t size) {
  void* buffer = guarded(size, std::max<std::size_t>(alignment, 1), Owner::Malloc);
  return buffer != nullptr ? buffer : ::aligned_alloc(alignment, size);
}

void* new_malloc(std::size_t size) {
  void* buffer = guarded(size, alignof(std::max_align_t), Owner::Malloc);
  return buffer != nullptr ? buffer : std::malloc(size);
}

void* new_calloc(std::size_t count, std::size_t size) {
  const bool overflows = size != 0 && count > SIZE_MAX / size;
  void* buffer = guarded(overflows ? 0 : count * size, alignof(std::max_align_t), Owner::Malloc, 0);
  return buffer != nullptr ? buffer : std::calloc(count, size);
}

void* new_operator_new(std::size_t size) {
  void* buffer = guarded(size, alignof(std::max_align_t), Owner::Malloc);
  return buffer != nullptr ? buffer : ::operator new(size);
}

void new_free(void* address) {
  if (!release(address)) std::free(address);
}

/// For all its forms: the size that some of them get is not needed.
void new_operator_delete(void* address) {
  if (!release(address)) ::operator delete(address);
}

std::size_t new_malloc_usable_size(void* address) {
  const Slot* slot = slot_near(address);
  return slot != nullptr ? slot->size : ::malloc_usable_size(address);
}

void* new_realloc(void* address, std::size_t size) {
  if (!is_in_slots(address)) return std::realloc(address, size);
  void* moved = new_malloc(size);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, address, std::min(size, new_malloc_usable_size(address)));
  release(address);
  return moved;
}

void redirect_new_libraries() {
  const auto to = [](auto* function) { return reinterpret_cast<void*>(function); };
  // Any library may be handed a buffer to free.
  static const auto redirections = std::to_array<Redirection>(
      {{"posix_memalign", to(new_posix_memalign), Callers::BackendAndTorch},
       {"aligned_alloc", to(new_aligned_alloc), Callers::Backend},
       {"malloc", to(new_malloc), Callers::Backend},
       {"calloc", to(new_calloc), Callers::Backend},
       {"_Znwm", to(new_operator_new), Callers::Backend},
       {"_Znam", to(new_operator_new), Callers::Backend},
       {"free", to(new_free), Callers::All},
       {"realloc", to(new_realloc), Callers::All},
       {"malloc_usable_size", to(new_malloc_usable_size), Callers::All},
       {"_ZdlPv", to(new_operator_delete), Callers::All},
       {"_ZdlPvm", to(new_operator_delete), Callers::All},
       {"_ZdaPv", to(new_operator_delete), Callers::All},
       {"_ZdaPvm", to(new_operator_delete), Callers::All}});
  redirect(redirections);
}

/// Their own checks are finer, and would not see into the slots.
bool has_sanitizer() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return ::dlsym(RTLD_DEFAULT, "__asan_init") != nullptr ||
         (preloaded != nullptr && std::strstr(preloaded, "vgpreload") != nullptr);
}

}  // namespace
}  // namespace bagcheck::guard

using namespace bagcheck::guard;

void bagcheck_guard_install() {
  if (!has_sanitizer()) redirect_new_libraries();
}

const char* bagcheck_guard_start() {
  if (has_sanitizer()) return "a memory checker runs in their place";
  if (!all_slots().empty()) return nullptr;
  if (!reserve_slots()) return "they need 4 GiB of address space";
  catch_faults();
  // A child shares the read-only slots with its parent, and so must not use any.
  ::pthread_atfork([] { lock.lock(); }, [] { lock.unlock(); },
                   [] {
                     in_call = false;
                     lock.unlock();
                   });
  return nullptr;
}

void bagcheck_guard_begin(bool before, bool fatal) {
  redirect_new_libraries();
  expect_faults(fatal);
  starts_at_guard = before;
  buffers_in_call = 0;
  in_call = true;
  if (fatal) std::atexit([] { bagcheck_guard_end(); });
}

bool bagcheck_guard_input(const void* bytes, std::size_t size, const char* name, bool writable) {
  next_tensor = place(size, 1, writable ? Owner::Input : Owner::ReadOnlyInput);
  if (next_tensor == nullptr) return false;
  std::snprintf(next_tensor->name.data(), next_tensor->name.size(), "%s", name);
  std::memcpy(next_tensor->writable(next_tensor->data), bytes, size);
  return true;
}

int bagcheck_guard_end() {
  in_call = false;
  const std::scoped_lock locked(lock);
  for (Slot& slot : all_slots()) {
    if (slot.owner != Owner::Nobody) check_margins(slot);
    if (slot.is_opened) slot.close_again();
  }
  const Fault& fault = first_fault();
  return fault.slot == nullptr ? 0 : fault.is_within_buffer() ? 2 : 1;
}

void bagcheck_guard_name(const void* address, const char* name) {
  Slot& buffer = first_fault().buffer;
  const Slot* slot = slot_near(address);
  if (slot == first_fault().slot && slot->serial == buffer.serial && buffer.name[0] == '\0')
    std::snprintf(buffer.name.data(), buffer.name.size(), "%s", name);
}

const char* bagcheck_guard_faulty_input() {
  const Slot& buffer = first_fault().buffer;
  return buffer.owner == Owner::Input || buffer.owner == Owner::ReadOnlyInput ? buffer.name.data()
                                                                              : "";
}

const char* bagcheck_guard_describe() { return describe(first_fault()); }
