#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

// What POSIX does not offer. linux.cpp and macos.cpp implement it. The native runner compiles
// linux.cpp too, so that uses only the standard library.
namespace bagcheck::platform {

/// These return -1 for each descriptor on failure, and set errno. Children inherit none of them.
std::array<int, 2> open_pipe();
std::array<int, 2> open_socket_pair();
int open_unnamed_file();

/// The descriptor of this process that a path such as /dev/stdout stands for, if any.
std::optional<int> descriptor_behind(const std::filesystem::path& path);

std::filesystem::path program_path();

/// In bytes.
double available_memory();

/// Makes the allocator keep large freed blocks. Otherwise it returns each large tensor to the
/// kernel, and the next one costs page faults.
void keep_freed_memory();
/// The environment variables that do the same in a child, unless the user has set them. They also
/// ask for huge pages, as the gradient of a large table is too large to keep.
std::map<std::string, std::string> keep_freed_memory_variables();

// Only the native runner needs these two, and it is built only on Linux.

/// Descendants that lose their parent become children of this process.
void adopt_orphans();
/// Process ids.
std::set<int> child_processes();

}  // namespace bagcheck::platform
