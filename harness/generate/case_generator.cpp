#include "generate/case_generator.hpp"

#include "generate/draw.hpp"

namespace bagcheck {
namespace {

class RandomOnlyGenerator final : public CaseGenerator {
 public:
  RandomOnlyGenerator(std::function<rc::Gen<Case>(Size)> cases, int share)
      : cases_(std::move(cases)), share_(share) {}

  int share() const override { return share_; }
  rc::Gen<Group> random_cases(Size size) const override {
    return rc::gen::map(cases_(size), [](Case test_case) { return Group{std::move(test_case)}; });
  }

 private:
  std::function<rc::Gen<Case>(Size)> cases_;
  int share_;
};

}  // namespace

const ChoiceSpace& CaseGenerator::choice_space() const {
  static const ChoiceSpace empty(std::vector<Dimension>{});
  return empty;
}

rc::Gen<std::optional<Case>> CaseGenerator::covering_case(Size /*size*/,
                                                          const ChoiceSet& /*choices*/) const {
  return rc::gen::just(std::optional<Case>());
}

rc::Gen<std::optional<Case>> CaseGenerator::refilled(const Case& /*test_case*/) const {
  return rc::gen::just(std::optional<Case>());
}

std::unique_ptr<CaseGenerator> make_case_generator(std::function<rc::Gen<Case>(Size)> cases,
                                                   int share) {
  return std::make_unique<RandomOnlyGenerator>(std::move(cases), share);
}

}  // namespace bagcheck
