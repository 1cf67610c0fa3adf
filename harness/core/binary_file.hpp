#pragma once

#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

#include "support/errors.hpp"

namespace bagcheck {

/// A tensor file that is being read. Its errors are InputErrors that name it.
class BinaryFile {
 public:
  static constexpr std::size_t kLongestHeader = std::size_t{100} << 20;

  explicit BinaryFile(std::filesystem::path path) : path_(std::move(path)) {
    std::error_code error;
    // This also refuses a folder, and a pipe on which opening would wait.
    size_ = std::filesystem::file_size(path_, error);
    if (error) fail(error.message());
    stream_.open(path_, std::ios::binary);
    if (!stream_) fail(std::generic_category().message(errno));
  }

  std::size_t size() const { return size_; }
  std::string name() const { return path_.string(); }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", name(), cause));
  }

  void require_size(std::size_t bytes) const {
    if (bytes > size_) fail(fmt::format("cut short: it has {} bytes, and needs {}", size_, bytes));
  }

  std::string read(std::size_t start, std::size_t count) {
    require_size(start + count);
    std::string bytes(count, '\0');
    stream_.seekg(static_cast<std::streamoff>(start));
    if (!stream_.read(bytes.data(), std::ssize(bytes))) fail("reading it failed");
    return bytes;
  }

  /// The text that follows its own length, a number of `width` bytes at `start`.
  std::string read_header(std::size_t start, std::size_t width) {
    std::uint64_t length = 0;
    std::memcpy(&length, read(start, width).data(), width);
    if (length > kLongestHeader) fail("its header is longer than the limit of 100 MiB");
    return read(start + width, length);
  }

 private:
  std::filesystem::path path_;
  std::size_t size_ = 0;
  std::ifstream stream_;
};

}  // namespace bagcheck
