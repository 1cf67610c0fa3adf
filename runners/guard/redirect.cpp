#include "redirect.hpp"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include <dlfcn.h>
#include <atomic>
#include <cstring>
#include <string_view>
#include <utility>
#include "slots.hpp"

namespace bagcheck::guard {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers.
class Library {
 public:
  explicit Library(const dl_phdr_info& info) : info_(info) {}

  void redirect(std::span<const Redirection> redirections, bool is_new) const {
    const std::string_view name = info_.dlpi_name;
    if (name.ends_with("libbagcheck_guard.so")) return;
    const bool is_backend = is_new && may_hold_kernels();
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    const std::span calls = relocations(DT_JMPREL, DT_PLTRELSZ);
    // Relative ones come first, and name no symbol.
    for (const std::span list :
         {calls, relocations(DT_RELA, DT_RELASZ).subspan(value_of(DT_RELACOUNT))}) {
      for (const ElfW(Rela) & each : list) {
        const char* symbol = names + symbols[ELF64_R_SYM(each.r_info)].st_name;
        const auto found = std::ranges::find_if(redirections, [&](const Redirection& known) {
          return *known.symbol == *symbol && std::strcmp(known.symbol, symbol) == 0;
        });
        if (found == redirections.end()) continue;
        const bool is_wanted =
            is_backend || found->callers == Callers::All ||
            (found->callers == Callers::BackendAndTorch && name.ends_with("/libc10.so"));
        const std::uintptr_t address = info_.dlpi_addr + each.r_offset;
        // A variable that pointed to malloc at first may have been set to another allocator since.
        if (is_wanted &&
            (list.data() == calls.data() || *reinterpret_cast<void**>(address) == found->original))
          overwrite(address, found->replacement);
      }
    }
  }

 private:
  /// An extension of torch, or a library that is not installed. Others, such as compilers, may keep
  /// the address of `free` where it cannot be redirected.
  bool may_hold_kernels() const {
    const std::string_view path = info_.dlpi_name;
    if (!path.starts_with("/usr/") && !path.starts_with("/lib") &&
        path.find("/lib/python") == std::string_view::npos)
      return true;
    const std::string_view names(table<char>(DT_STRTAB), value_of(DT_STRSZ));
    return names.find("libc10.so") != std::string_view::npos;
  }

  const ElfW(Phdr) * segment(ElfW(Word) type) const {
    const std::span all(info_.dlpi_phdr, info_.dlpi_phnum);
    const auto found = std::ranges::find(all, type, &ElfW(Phdr)::p_type);
    return found != all.end() ? &*found : nullptr;
  }

  std::uintptr_t value_of(ElfW(Sxword) tag) const {
    const ElfW(Phdr)* dynamic = segment(PT_DYNAMIC);
    if (dynamic == nullptr) return 0;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(info_.dlpi_addr + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  }

  /// The loader has made most of these addresses absolute.
  template <typename Entry>
  const Entry* table(ElfW(Sxword) tag) const {
    const std::uintptr_t address = value_of(tag);
    return reinterpret_cast<const Entry*>(address < info_.dlpi_addr ? info_.dlpi_addr + address
                                                                    : address);
  }

  std::span<const ElfW(Rela)> relocations(ElfW(Sxword) tag, ElfW(Sxword) size_tag) const {
    return {table<ElfW(Rela)>(tag), value_of(size_tag) / sizeof(ElfW(Rela))};
  }

  void overwrite(std::uintptr_t address, void* value) const {
    const auto page_of = [](std::uintptr_t place) { return place - place % page_size(); };
    const ElfW(Phdr)* sealed = segment(PT_GNU_RELRO);
    const std::uintptr_t start = sealed != nullptr ? info_.dlpi_addr + sealed->p_vaddr : 0;
    const bool is_sealed = sealed != nullptr && address >= page_of(start) &&
                           address < page_of(start + sealed->p_memsz);
    void* page = reinterpret_cast<void*>(page_of(address));
    if (is_sealed && ::mprotect(page, page_size(), PROT_READ | PROT_WRITE) != 0) return;
    *reinterpret_cast<void**>(address) = value;
    if (is_sealed) ::mprotect(page, page_size(), PROT_READ);
  }

  const dl_phdr_info& info_;
};
// NOLINTEND(performance-no-int-to-ptr)

/// The loader lists libraries in the order of their loading, and holds a lock meanwhile.
template <typename Visit>
void for_each_library(Visit visit) {
  ::dl_iterate_phdr([](dl_phdr_info* info, std::size_t /*size*/,
                       void* function) { return (*static_cast<Visit*>(function))(*info) ? 0 : 1; },
                    &visit);
}

std::atomic<unsigned long long> loads_seen = 0;
unsigned long long unloads_seen = 0;
std::optional<std::size_t> first_of_backend;
std::size_t done = 0;

}  // namespace

void redirect(std::span<const Redirection> redirections) {
  std::size_t count = 0;
  for_each_library([&](const dl_phdr_info& info) {
    if (count == 0 && loads_seen.exchange(info.dlpi_adds) == info.dlpi_adds) return false;
    ++count;
    return true;
  });
  if (count == 0) return;
  // Another thread may still be relocating one of them. dladdr waits until it has finished.
  Dl_info unused;
  ::dladdr(&done, &unused);
  std::size_t position = 0;
  for_each_library([&](const dl_phdr_info& info) {
    if (std::exchange(unloads_seen, info.dlpi_subs) != info.dlpi_subs)
      done = first_of_backend.value_or(0);
    if (position++ >= done) {
      Library(info).redirect(redirections, first_of_backend.has_value());
      done = position;
    }
    return position < count;
  });
  if (!first_of_backend) first_of_backend = count;
}

}  // namespace bagcheck::guard
