#include "gate/fallback_rules.hpp"

#include "tests/unit/checks.hpp"

namespace bagcheck::test {
namespace {

/// Of a backend whose forward falls back where one of the filters matches.
ExecutionTable falling_back(std::initializer_list<const char*> filters) {
  static const std::vector<Features> run = [] {
    std::vector<Features> valid;
    valid.reserve(600);
    for (std::uint64_t seed = 0; seed < 600; ++seed) {
      valid.push_back(features_for(explored_case(seed)));
    }
    std::erase_if(valid, [](const Features& features) { return features.has(feature::kInvalid); });
    return valid;
  }();
  std::vector<Condition> conditions;
  for (const char* filter : filters) conditions.push_back(when(filter));
  ExecutionTable table;
  for (const Features& features : run) {
    (any_matches(conditions, features) ? table.forward.fallback : table.forward.native)
        .insert(cell_of(features));
  }
  return table;
}

using Sentences = std::set<std::string>;

Sentences sentences_of(const std::vector<FallbackRule>& rules) {
  Sentences sentences;
  for (const FallbackRule& rule : rules) sentences.insert(rule.words());
  return sentences;
}

}  // namespace

TEST(FallbackRules, NameEachCauseAndNothingElse) {
  EXPECT_EQ(sentences_of(fallback_rules(falling_back({}))), Sentences());
  EXPECT_EQ(sentences_of(fallback_rules(falling_back({"embedding", "mode=mean", "padding_idx"}))),
            (Sentences{"embedding forward always falls back",
                       "embedding_bag forward falls back when mode is mean",
                       "embedding_bag forward falls back when padding_idx is set"}));
}

TEST(FallbackRules, AdmitACauseThatTheOptionsDoNotExplain) {
  EXPECT_TRUE(sentences_of(fallback_rules(falling_back({"embedding,columns>4"})))
                  .contains("embedding forward falls back in some other cases"));
}

TEST(FallbackRules, TellLostKernelsFromOldGapsAndGains) {
  const ExecutionTable before = falling_back({"mode=mean"});
  const ExecutionTable after = falling_back({"mode=mean", "mode=max"});
  const Sentences max = {"embedding_bag forward falls back when mode is max"};
  EXPECT_EQ(sentences_of(lost_kernels(before, after, true)), max);
  EXPECT_EQ(sentences_of(lost_kernels(before, before, true)), Sentences());
  EXPECT_EQ(sentences_of(gained_kernels(before, after)), Sentences());
  EXPECT_EQ(sentences_of(lost_kernels(falling_back({"mode=max"}), falling_back({}), true)),
            Sentences());
}

}  // namespace bagcheck::test
