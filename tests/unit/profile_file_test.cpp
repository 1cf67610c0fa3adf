#include "tests/unit/checks.hpp"

namespace bagcheck::test {

TEST(ProfileFile, TakesPathsFromItsOwnFolder) {
  const Profile profile = profile_from(R"({"name": "mine", "python": "my venv/bin/python",
      "import": ["torch_mine", "../é.py"], "command": ["valgrind", "a/b"], "expectations": "e.json",
      "env": {"PYTHONPATH": "as/given", "LEVEL": 2}})");
  EXPECT_EQ(profile.launch.python, "/profiles/my venv/bin/python");
  EXPECT_EQ(profile.launch.imports, (std::vector<std::string>{"torch_mine", "/é.py"}));
  EXPECT_EQ(profile.launch.command, (std::vector<std::string>{"valgrind", "a/b"}));
  EXPECT_EQ(profile.expectation_files.at(0), "/profiles/e.json");
  EXPECT_EQ(profile.launch.env.at("PYTHONPATH"), "as/given");
  EXPECT_EQ(profile.launch.env.at("LEVEL"), "2");
}

TEST(ProfileFile, ChoosesTheRunnerThatItNeeds) {
  for (const auto& [text, runner] : std::initializer_list<Example>{
           {R"({"name": "a"})", "native"},
           {R"({"name": "a", "entry": "m"})", "python"},
           {R"({"name": "a", "device": "mine"})", "python"},
           {R"({"name": "a", "device": "mine", "plugin": "m.so"})", "native"}}) {
    EXPECT_EQ(name_of(profile_from(text).launch.runner), runner) << text;
  }
}

TEST(ProfileFile, LimitsFloatingAndIntegerDTypesSeparately) {
  const auto supports = [](const std::string& capabilities, std::string_view changes) {
    const Case test_case = bag_case(changes);
    return profile_from(R"({"name": "a", "capabilities": )" + capabilities + "}")
        .capabilities.supports(test_case, features_for(test_case));
  };
  EXPECT_TRUE(supports(R"({"dtypes": ["float32"]})", ""));
  EXPECT_FALSE(supports(R"({"dtypes": ["half"]})", ""));
  EXPECT_FALSE(supports(R"({"dtypes": ["float32", "int32"]})", ""));
  EXPECT_TRUE(supports(R"({"unsupported": ["sparse", "rows>3"]})", ""));
  EXPECT_FALSE(supports(R"({"unsupported": ["sparse", "rows>3"]})", R"("sparse": true)"));
}

TEST(ProfileFile, RefusesWhatCannotWork) {
  for (const Example& example : std::initializer_list<Example>{
           {"{}", R"(file.json: "name" is missing)"},
           {R"({"name": "a", "imports": []})", R"(did you mean "import"?)"},
           {R"({"name": "a", "timeout": 0})", "at timeout: expected seconds"},
           {R"({"name": "a", "runner": "native", "entry": "m"})", "need the Python runner"},
           {R"({"name": "a", "env": {"A=B": "c"}})", "not the name of an environment variable"},
           {R"({"name": "a", "capabilities": {"unsupported": [{"spars": true}]}})",
            R"(at capabilities.unsupported[0]: unknown feature "spars")"}}) {
    EXPECT_TRUE(mentions(complaint_of([&] { profile_from(example.given); }), example.expected));
  }
}

TEST(ExpectationFile, AppliesWithinItsVersionsAndRunner) {
  const Expectation entry = expectations_from(R"([{"when": {}, "kind": "crash", "reason": "r",
      "torch": {"from": "2.4", "below": "2.10"}, "runner": "python"}])")
                                .at(0);
  for (const char* version : {"2.4.0+cu121", "2.9.1", "2.5.0a0+git1"}) {
    EXPECT_TRUE(entry.applies_to(parse_version(version), RunnerKind::Python)) << version;
  }
  for (const char* version : {"2.3.1", "2.10.0", "unknown"}) {
    EXPECT_FALSE(entry.applies_to(parse_version(version), RunnerKind::Python)) << version;
  }
  EXPECT_FALSE(entry.applies_to(parse_version("2.9.1"), RunnerKind::Native));
}

TEST(ExpectationFile, NeedsAKindAndAReason) {
  for (const Example& example : std::initializer_list<Example>{
           {R"([{"when": {}, "kind": "crash"}])", R"(at [0]: "reason" is missing)"},
           {R"([{"when": {}, "kind": [], "reason": "r"}])", "at [0].kind: expected at least one"},
           {R"([{"when": {}, "kind": "wrong-ouptut", "reason": "r"}])",
            R"(mean "wrong-output"?)"}}) {
    EXPECT_TRUE(
        mentions(complaint_of([&] { expectations_from(example.given); }), example.expected));
  }
}

}  // namespace bagcheck::test
