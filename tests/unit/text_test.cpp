#include "support/text.hpp"

#include <gtest/gtest.h>

namespace bagcheck {

TEST(Text, ReplacesBytesThatAreNotUtf8AndControlCharacters) {
  EXPECT_EQ(printable("a\xff\x1b[0m\n"), "a\xEF\xBF\xBD [0m\n");
}

TEST(Text, ReplacesCharactersThatSteerATerminalOrReorderText) {
  for (const std::string point : {"\u009b", "\u0085", "\u2028", "\u200f"})
    EXPECT_EQ(printable("a" + point + "é"), "a é");
  // U+202E and U+2066, which no source file should hold.
  for (const std::string& point :
       {std::string{'\xe2', '\x80', '\xae'}, std::string{'\xe2', '\x81', '\xa6'}})
    EXPECT_EQ(printable(point), " ");
}

TEST(Text, QuotesAShellWordOnlyWhereNeeded) {
  EXPECT_EQ(shell_word("dir/mine.json"), "dir/mine.json");
  EXPECT_EQ(shell_word("it's $HOME"), R"('it'\''s $HOME')");
  EXPECT_EQ(shell_word(""), "''");
}

}  // namespace bagcheck
