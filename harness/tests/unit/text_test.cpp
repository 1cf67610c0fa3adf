#include "model/text.hpp"

#include <gtest/gtest.h>

namespace bagcheck {

TEST(Text, ReplacesBytesThatAreNotUtf8AndControlCharacters) {
  EXPECT_EQ(printable("a\xff\x1b[0m\n"), "a\xEF\xBF\xBD [0m\n");
}

TEST(Text, QuotesAShellWordOnlyWhereNeeded) {
  EXPECT_EQ(shell_word("dir/mine.json"), "dir/mine.json");
  EXPECT_EQ(shell_word("it's $HOME"), R"('it'\''s $HOME')");
  EXPECT_EQ(shell_word(""), "''");
}

}  // namespace bagcheck
