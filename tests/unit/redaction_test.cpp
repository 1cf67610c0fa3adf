#include "runner/redaction.hpp"

#include <gtest/gtest.h>

namespace bagcheck::test {

TEST(Redaction, MasksNumbersButNotNames) {
  EXPECT_EQ(without_numbers("float16 index 31337, -1.5e-07, 0x7a69 and row_12 of id31337."),
            "float16 index #, -#-#, # and row_# of id#.");
}

TEST(Redaction, MasksValuesOfTheEnvAndTheirParts) {
  const std::map<std::string, std::string> env = {{"DEVICE", "CUDA"},
                                                  {"FLAG", "1"},
                                                  {"KEY", "first line\nsecond line"},
                                                  {"TOKEN", "hunter2hunter2"},
                                                  {"URL", "https://me:opensesame@host"}};
  EXPECT_EQ(without_values_of(env, "CUDA error 1: hunter2hunter2"), "CUDA error 1: ${TOKEN}");
  EXPECT_EQ(without_values_of(env, R"('first line\nsecond line')"), R"('${KEY}\n${KEY}')");
  EXPECT_EQ(without_values_of(env, "r2hunter2 is not opensesame"), "${TOKEN} is not ${URL}");
}

}  // namespace bagcheck::test
