#pragma once

#include <cstddef>
#include <cstdint>

// The stated limits on input; docs/formats.md repeats them.
namespace bagcheck::limits {

inline constexpr std::size_t kHandWrittenFileBytes = std::size_t{16} << 20;
inline constexpr std::size_t kStoredFileBytes = std::size_t{256} << 20;
inline constexpr int kJsonDepth = 64;
/// In one file. Each costs up to 80 bytes once it is parsed.
inline constexpr std::size_t kJsonValues = std::size_t{1} << 23;
/// Parsing an object takes time quadratic in this.
inline constexpr std::size_t kKeysPerObject = 512;
inline constexpr std::size_t kRank = 16;
/// Of one tensor, of its storage, and of all tensors of a case together.
inline constexpr std::int64_t kElements = std::int64_t{1} << 26;
/// The same for a tensor in a file, which only memory limits. This keeps sizes from overflowing.
inline constexpr std::int64_t kFileElements = std::int64_t{1} << 48;
inline constexpr std::size_t kEarlierCases = 16;
inline constexpr std::size_t kSteps = 16;
inline constexpr std::size_t kPreparedCalls = 256;
inline constexpr std::int64_t kThreads = 256;
/// Of one backend in one run. A report keeps the outcomes of the first so many.
inline constexpr std::int64_t kRecordedCases = 100'000;
/// Of the text of a backend's error.
inline constexpr std::size_t kErrorBytes = std::size_t{16} << 10;
/// Values travel as doubles, which hold every integer up to here.
inline constexpr std::int64_t kExactInteger = std::int64_t{1} << 53;

}  // namespace bagcheck::limits
