#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace bagcheck {

/// An owned file descriptor that children do not inherit.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of a system call, and throws RunError if that failed.
  explicit Descriptor(int opened);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Opens /dev/null under each free number that a child may inherit a descriptor as.
  static std::vector<Descriptor> occupy_inherited_numbers();

  int get() const { return number_; }
  void set_nonblocking() const;

 private:
  int number_ = -1;
};

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};

Pipe open_pipe();
/// Both ends read and write.
Pipe open_socket_pair();
/// A file that has no name, and so needs no cleaning up.
Descriptor open_memory_file(std::string_view content);

}  // namespace bagcheck
