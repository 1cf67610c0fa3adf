#include "faults.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ranges>
#include <string_view>

namespace bagcheck::guard {
namespace {

/// A call that strays this often has run away, and is not followed further.
constexpr int kMostFaults = 4096;

Fault first;
std::atomic_flag is_noting;
std::atomic<int> fault_count = 0;
bool is_fatal = false;
struct sigaction next_handler{};

void print_report(const char* text) { std::fprintf(stderr, "bagcheck: memory error: %s\n", text); }

void note(Slot& slot, const char* address, bool is_write, bool has_stack) {
  while (is_noting.test_and_set()) {
  }
  Fault fault{&slot, slot, address, is_write};
  // A write to an input shows in its values as well, so a stray access says more.
  if (first.slot == nullptr || (first.is_within_buffer() && !fault.is_within_buffer())) {
    if (has_stack) ::backtrace(fault.stack.data(), static_cast<int>(fault.stack.size()));
    first = fault;
  }
  is_noting.clear();
}

/// Opens the page, so that the call can go on and its results are judged too. A page is first
/// opened for reading: if the access then faults again, it is a write.
bool resume(Slot& slot, char* address) {
  thread_local const char* opened_for_reading = nullptr;
  const bool on_own_pages = address >= slot.pages && address < slot.pages + slot.capacity;
  const bool is_write = on_own_pages || (slot.is_opened && opened_for_reading == address);
  note(slot, address, is_write, true);
  if (first.address == address) first.is_write = is_write;
  if (is_fatal && is_write) die(describe(first));
  opened_for_reading = address;
  slot.is_opened = true;
  char* page = address - reinterpret_cast<std::uintptr_t>(address) % page_size();
  return ++fault_count < kMostFaults &&
         ::mprotect(page, page_size(), is_write ? PROT_READ | PROT_WRITE : PROT_READ) == 0;
}

void on_fault(int number, siginfo_t* info, void* /*context*/) {
  Slot* slot = info->si_code > 0 ? slot_near(info->si_addr) : nullptr;
  if (slot != nullptr && resume(*slot, static_cast<char*>(info->si_addr))) return;
  if (first.slot != nullptr) print_report(describe(first));
  // The access faults again once this returns. A signal that was sent does not.
  ::sigaction(number, &next_handler, nullptr);
  if (info->si_code <= 0) std::raise(number);
}

const char* file_name(const char* path) { return path + (std::string_view(path).rfind('/') + 1); }

/// The innermost frame that is not the guard's or libc's, and the nearest function with a name.
void describe_frame(std::span<void* const> stack, std::span<char> text) {
  Dl_info place{};
  const auto is_backends = [&](void* frame) {
    if (::dladdr(frame, &place) == 0) return false;
    const std::string_view name = file_name(place.dli_fname);
    return !name.starts_with("libc.so") && !name.starts_with("libpthread") &&
           !name.starts_with("libbagcheck_guard");
  };
  const auto frame = std::ranges::find_if(stack, is_backends);
  if (frame == stack.end()) return;
  const char* function = place.dli_sname;
  for (auto caller = frame + 1; function == nullptr && caller != stack.end(); ++caller) {
    Dl_info outer{};
    if (::dladdr(*caller, &outer) != 0 && outer.dli_fbase == place.dli_fbase)
      function = outer.dli_sname;
  }
  int status = 0;
  const char* readable =
      function != nullptr ? abi::__cxa_demangle(function, nullptr, nullptr, &status) : "";
  std::snprintf(text.data(), text.size(), ", in %.150s%s%.80s+%#tx%s",
                status == 0 ? readable : function, function != nullptr ? " (" : "",
                file_name(place.dli_fname),
                static_cast<char*>(*frame) - static_cast<char*>(place.dli_fbase),
                function != nullptr ? ")" : "");
  if (function != nullptr) std::free(const_cast<char*>(readable));
}

}  // namespace

void catch_faults() {
  // Its first call loads a library, which a handler must not.
  ::backtrace(first.stack.data(), 1);
  struct sigaction handler{};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigaction(SIGSEGV, &handler, &next_handler);
}

void expect_faults(bool fatal) {
  first.slot = nullptr;
  fault_count = 0;
  is_fatal = fatal;
}

Fault& first_fault() { return first; }

void check_margins(Slot& slot) {
  const auto is_changed = [&](char byte) { return byte != slot.canary; };
  for (const std::span margin : {slot.margin_after(), slot.margin_before()}) {
    // All bytes are the same as the next one, and the first is right.
    if (margin.empty() || (!is_changed(margin[0]) &&
                           std::memcmp(margin.data(), margin.data() + 1, margin.size() - 1) == 0))
      continue;
    const char* furthest = margin.data() < slot.data
                               ? &*std::ranges::find_if(margin, is_changed)
                               : &*std::ranges::find_if(margin | std::views::reverse, is_changed);
    note(slot, furthest, true, false);
    std::memset(slot.writable(margin.data()), slot.canary, margin.size());
  }
  if (is_fatal && first.slot != nullptr) die(describe(first));
}

const char* describe(const Fault& fault) {
  static std::array<char, 512> text;
  std::array<char, 300> frame{};
  describe_frame(fault.stack, frame);
  const Slot& buffer = fault.buffer;
  const char* verb = fault.is_write ? "writes" : "reads";
  const char* name = buffer.name[0] != '\0'          ? buffer.name.data()
                     : buffer.owner == Owner::Malloc ? "a buffer from malloc or new"
                                                     : "a tensor that it allocated";
  if (buffer.owner == Owner::Nobody) {
    std::snprintf(text.data(), text.size(), "%s far outside its buffers%s", verb, frame.data());
  } else if (fault.is_within_buffer()) {
    std::snprintf(text.data(), text.size(), "writes to byte %td of %s, which it may only read%s",
                  fault.address - buffer.data, name, frame.data());
  } else {
    const bool before = fault.address < buffer.data;
    const std::ptrdiff_t distance =
        before ? buffer.data - fault.address : fault.address - (buffer.data + buffer.size) + 1;
    std::snprintf(text.data(), text.size(), "%s %td %s %s of %s (%zu bytes)%s", verb, distance,
                  distance == 1 ? "byte" : "bytes", before ? "before the start" : "past the end",
                  name, buffer.size, frame.data());
  }
  return text.data();
}

void die(const char* cause) {
  print_report(cause);
  std::abort();
}

}  // namespace bagcheck::guard
