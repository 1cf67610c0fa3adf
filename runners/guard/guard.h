// The memory guard: during a call, each tensor and each buffer of the backend's own libraries lies
// against a page that cannot be accessed. docs/verdicts.md says what that finds.
#pragma once

#include <cstddef>

#pragma GCC visibility push(default)
extern "C" {

/// Call it once torch is loaded, and before the backend is. Libraries that are loaded later count
/// as the backend's, and their malloc and new are guarded too.
void bagcheck_guard_install();

/// In the process that makes the calls. Returns why it cannot work, or null.
const char* bagcheck_guard_start();

/// Buffers end at their guard page or, with `before`, start at it. With `fatal`, the first fault
/// ends the process. Otherwise it is noted, and the call goes on.
void bagcheck_guard_begin(bool before, bool fatal);

/// The next tensor that this thread allocates, which must have this size, gets these bytes. False
/// if it will not, and the caller has to fill it.
bool bagcheck_guard_input(const void* bytes, std::size_t size, const char* name, bool writable);

/// 0 if the call had no fault, 1 for a stray access, and 2 for a write to a read-only input.
int bagcheck_guard_end();

/// After a fault: names the buffer that holds this address, if the fault was beside it.
void bagcheck_guard_name(const void* address, const char* name);
/// The input at which it was, or "".
const char* bagcheck_guard_faulty_input();
/// "reads 4 bytes past the end of weight, ..."
const char* bagcheck_guard_describe();
}
#pragma GCC visibility pop
