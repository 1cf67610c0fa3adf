#include "support/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "support/errors.hpp"
#include "support/platform.hpp"

namespace bagcheck {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_in_place(const fs::path& path, std::string_view content) {
  const auto descriptor = platform::descriptor_behind(path);
  // Opening its path anew would empty the file behind a descriptor.
  const File file(descriptor ? ::fdopen(::dup(*descriptor), "wb")
                             : std::fopen(path.c_str(), "wbe"));
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fflush(file.get()) != 0) {
    return last_error();
  }
  // Pipes and terminals cannot be synchronised.
  if (::fsync(fileno(file.get())) == 0 || errno == EINVAL || errno == ENOTSUP) return {};
  return last_error();
}

enum class Commit { Replace, Discard };

void write_atomically(const fs::path& path, std::string_view content, Commit commit) {
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (fs::is_directory(old)) {
    error = std::make_error_code(std::errc::is_a_directory);
  } else if (fs::is_other(old) || platform::descriptor_behind(path)) {
    // Renaming would replace /dev/stdout or a pipe instead of writing to it.
    error = commit == Commit::Replace ? write_in_place(path, content) : std::error_code();
  } else if (const fs::path target = fs::weakly_canonical(path, error); !error) {
    const fs::path scratch = fmt::format("{}.{}.tmp", target.string(), ::getpid());
    std::error_code ignored;
    error = write_in_place(scratch, content);
    if (fs::exists(old)) fs::permissions(scratch, old.permissions(), ignored);
    if (!error && commit == Commit::Replace) fs::rename(scratch, target, error);
    fs::remove(scratch, ignored);
  }
  if (error) throw RunError(fmt::format("cannot write {}: {}", path.string(), error.message()));
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto refuse = [&](const std::string& cause) {
    return InputError(fmt::format("{}: {}", path.string(), cause));
  };
  const std::string too_long = fmt::format("larger than the limit of {} MiB", limit >> 20);
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw refuse(last_error().message());
  const std::size_t known_size = fs::is_regular_file(path) ? fs::file_size(path) : 0;
  if (known_size > limit) throw refuse(too_long);

  std::string content;
  content.reserve(known_size);
  std::array<char, 1 << 16> chunk{};
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) throw refuse(last_error().message());
    if (content.size() + size > limit) throw refuse(too_long);
    content.append(chunk.data(), size);
  }
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  write_atomically(path, content, Commit::Replace);
}

void require_writable(const fs::path& path) {
  write_atomically(path, std::string(std::size_t{1} << 14, ' '), Commit::Discard);
}

}  // namespace bagcheck
