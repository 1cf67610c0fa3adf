#include "ops/registry.hpp"

#include <algorithm>

#include "core/case_json.hpp"
#include "ops/embedding/embedding.hpp"
#include "ops/embedding_bag/embedding_bag.hpp"
#include "ops/lookup/generator/sizes.hpp"

namespace bagcheck {

std::span<const Operator* const> operators() {
  static const std::array all = {&embedding_bag_operator(), &embedding_operator()};
  return all;
}

const Operator& operator_of(const Case& test_case) {
  return **std::ranges::find(operators(), test_case.signature,
                             [](const Operator* op) { return &op->signature(); });
}

Case read_case(const JsonNode& node) {
  std::vector<const Signature*> signatures;
  for (const Operator* op : operators()) signatures.push_back(&op->signature());
  Case test_case = read_case_arguments(node, signatures);
  operator_of(test_case).check(test_case, node);
  for (const Case& earlier : test_case.after) operator_of(earlier).check(earlier, node.at("after"));
  return test_case;
}

bool is_small(const Features& features) {
  using namespace lookup;
  const bool bagged = features[Feature::Bags] != kAbsent;
  return features[Feature::Rows] <= small_limit(Axis::Rows) &&
         features[Feature::Columns] <= small_limit(Axis::Columns) &&
         features[Feature::Bags] <= small_limit(Axis::Bags) &&
         features[bagged ? Feature::BagLength : Feature::Indices] <= small_limit(Axis::BagLength);
}

}  // namespace bagcheck
