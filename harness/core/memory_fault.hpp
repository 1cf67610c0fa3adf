#pragma once

#include <array>
#include <string_view>

#include <algorithm>
#include <string>
#include "core/outcome.hpp"

namespace bagcheck {

/// How drivers and allocators word a stray access. A space also stands for "_", and for nothing.
inline constexpr auto kMemoryFaultPhrases = std::to_array<std::string_view>(
    {// CUDA and HIP. A fault that they cannot place is a failed launch.
     "illegal memory access", "illegal address", "misaligned address", "launch failure",
     "launch failed", "illegal instruction", "invalid address space", "invalid program counter",
     "hardware stack error", "mmu fault",
     // ROCm, Level Zero and Metal.
     "memory access fault", "aperture violation", "segmentation fault", "page fault",
     "address fault", "device lost", "access violation",
     // The host.
     "double free", "corrupted size", "corrupted top size", "corrupted double-linked",
     "invalid next size", "stack smashing", "address sanitizer"});

/// Whether the error, or the last output of a runner that died, tells of a stray access.
bool is_memory_fault(const Outcome& outcome);

/// The head and the first frames of what the memory guards, ASan, valgrind or compute-sanitizer
/// have reported in the log; "" if none has.
std::string checker_report(std::string_view log);

/// The function and the address that the guards' report of a stray access names, or "".
inline std::string_view frame_in(std::string_view report) {
  return report.substr(std::min(report.find(", in "), report.size()));
}

/// Whether the text is a part of the words that `is_memory_fault` looks for.
bool is_wording_of_fault(std::string_view text);

/// Whether it raised an error that is no memory fault.
inline bool raised_cleanly(const Outcome& outcome) {
  return outcome.status == Status::Raised && !is_memory_fault(outcome);
}

}  // namespace bagcheck
