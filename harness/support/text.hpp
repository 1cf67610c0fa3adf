#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace bagcheck {

/// Valid UTF-8, whatever bytes come in. Control characters other than newline and tab,
/// and characters that reorder text, are replaced.
std::string printable(std::string_view bytes);

/// The printable first line of `text`, cut to about `length` bytes.
std::string shortened(std::string_view text, std::size_t length);

/// The first line; and the second, if the first only announces it, as wrapped errors do.
std::string error_headline(std::string_view message);

/// "1 case", "2 cases".
std::string counted(std::int64_t count, std::string_view noun);

/// "a, b, c and 7 more".
std::string first_few(std::span<const std::string> ids);

/// One word of a POSIX shell command.
std::string shell_word(std::string_view text);

/// Several of them, with spaces between.
std::string shell_words(std::span<const std::string> words);

/// FNV-1a. Golden files store it, so it never changes.
std::uint64_t digest_of(std::string_view bytes);
/// 16 hexadecimal digits.
std::string digest_text(std::uint64_t digest);

}  // namespace bagcheck
