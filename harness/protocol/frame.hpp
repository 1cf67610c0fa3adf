#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

// The runner protocol's framing; harness/protocol/README.md describes it. Header-only, as the
// native runner shares it without linking the harness.
namespace bagcheck::protocol {

/// The descriptors that a runner inherits.
inline constexpr int kControlFd = 3;
inline constexpr int kSourcesFd = 4;

enum class Command : std::int64_t { Spawn, Reap };
/// What Reap answers for a worker that is still there.
inline constexpr std::int64_t kStillRunning = -1;

enum class FrameKind : std::uint32_t { Hello, Failure, Call, Reply, Dispatch };
enum class ArgumentTag { Flag, Integer, Real, Text, Tensor, Upstream, SpreadTable, MappedTable };
/// How a result is sent: every element, sparse entries, the shape alone, or a complaint.
enum class Contents { Dense, Entries, None, Defect, Error };

struct ProtocolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct FrameHeader {
  static constexpr std::uint32_t kMagic = 0x43474142;  // "BAGC"
  std::uint32_t magic = kMagic;
  FrameKind kind = FrameKind::Hello;
  std::uint32_t word_count = 0;
  std::uint32_t text_size = 0;
  std::uint64_t blob_size = 0;
};

/// Builds a frame from three streams: integers, strings and raw bytes.
class FrameWriter {
 public:
  template <typename Value>
  void word(Value value) {
    const auto number = static_cast<std::int64_t>(value);
    words_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  template <typename Range>
  void counted_words(const Range& values) {
    word(values.size());
    for (const auto value : values) word(value);
  }

  void text(std::string_view value) { texts_.append(value.substr(0, value.find('\0'))) += '\0'; }

  /// Room for `size` bytes, valid until the next call.
  char* blob(std::size_t size) {
    blobs_.resize(blobs_.size() + size);
    return blobs_.data() + blobs_.size() - size;
  }

  /// Appends the frame to `out`, and leaves the writer empty for the next one.
  void finish(FrameKind kind, std::string& out) {
    const FrameHeader header{.kind = kind,
                             .word_count = static_cast<std::uint32_t>(words_.size() / 8),
                             .text_size = static_cast<std::uint32_t>(texts_.size()),
                             .blob_size = blobs_.size()};
    out.reserve(out.size() + sizeof header + words_.size() + texts_.size() + blobs_.size());
    out.append(reinterpret_cast<const char*>(&header), sizeof header);
    for (std::string* stream : {&words_, &texts_, &blobs_}) {
      out += *stream;
      stream->clear();
    }
  }

 private:
  std::string words_;
  std::string texts_;
  std::string blobs_;
};

/// Reads a frame's streams in the order they were written; throws ProtocolError past their ends.
class FrameReader {
 public:
  /// The frame at the start of `bytes`, once all of it is there.
  static std::optional<FrameReader> open(std::string_view bytes, std::uint64_t size_limit) {
    FrameHeader header;
    if (std::memcmp(bytes.data(), &header.magic, std::min(bytes.size(), sizeof header.magic)) !=
        0) {
      throw ProtocolError("bytes that are no frame");
    }
    if (bytes.size() < sizeof header) return std::nullopt;
    std::memcpy(&header, bytes.data(), sizeof header);
    const std::uint64_t words_size = std::uint64_t{8} * header.word_count;
    const std::uint64_t size = sizeof header + words_size + header.text_size + header.blob_size;
    if (header.blob_size > size_limit || size > size_limit) {
      throw ProtocolError("an oversized frame");
    }
    if (bytes.size() < size) return std::nullopt;
    FrameReader reader;
    reader.kind_ = header.kind;
    reader.size_ = size;
    bytes.remove_prefix(sizeof header);
    reader.words_ = take(bytes, words_size);
    reader.texts_ = take(bytes, header.text_size);
    reader.blobs_ = take(bytes, header.blob_size);
    return reader;
  }

  FrameKind kind() const { return kind_; }
  std::size_t size() const { return size_; }
  /// Of what is not read yet.
  std::size_t hash() const {
    const std::hash<std::string_view> of;
    return of(words_) ^ of(texts_) * 3 ^ of(blobs_) * 5;
  }

  std::int64_t word() {
    std::int64_t number = 0;
    std::memcpy(&number, take(words_, sizeof number).data(), sizeof number);
    return number;
  }

  std::int64_t word_up_to(std::int64_t most) {
    const std::int64_t number = word();
    if (number < 0 || number > most) throw ProtocolError("a number out of range");
    return number;
  }

  template <typename Enum>
  Enum enumerator(Enum last) {
    return static_cast<Enum>(word_up_to(static_cast<std::int64_t>(last)));
  }

  /// Its data is followed by a NUL.
  std::string_view text() {
    const std::string_view value = take(texts_, texts_.find('\0'));
    texts_.remove_prefix(1);
    return value;
  }

  std::string_view blob(std::size_t size) { return take(blobs_, size); }

 private:
  static std::string_view take(std::string_view& stream, std::size_t size) {
    if (size > stream.size()) throw ProtocolError("a frame that ends too early");
    const std::string_view front = stream.substr(0, size);
    stream.remove_prefix(size);
    return front;
  }

  FrameKind kind_ = FrameKind::Hello;
  std::size_t size_ = 0;
  std::string_view words_;
  std::string_view texts_;
  std::string_view blobs_;
};

}  // namespace bagcheck::protocol
