#include <gtest/gtest.h>
#include <bagcheck/gtest.hpp>

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);

  bagcheck::gtest::Options options;
  options.backends = {ACME_SOURCE_DIR "/acme.json"};
  options.named_folders = {ACME_SOURCE_DIR "/cases"};
  options.cases = 1000;
  bagcheck::gtest::register_suite(options);

  return RUN_ALL_TESTS();
}
