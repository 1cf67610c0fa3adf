#include "generate/case_generator.hpp"

#include "generate/constraints.hpp"
#include "generate/draw.hpp"

namespace bagcheck {
namespace {

class RandomOnlyGenerator final : public CaseGenerator {
 public:
  RandomOnlyGenerator(std::function<rc::Gen<Case>(Size)> cases, double share, Features known)
      : cases_(std::move(cases)), share_(share), known_(std::move(known)) {}

  double share() const override { return share_; }
  std::unique_ptr<CaseGenerator> within(const Constraints& constraints) const override {
    return make_case_generator(cases_, constraints.may_allow(known_) ? share_ : 0, known_);
  }
  rc::Gen<Group> random_cases(Size size) const override {
    return rc::gen::map(cases_(size), [](Case test_case) { return Group{std::move(test_case)}; });
  }

 private:
  std::function<rc::Gen<Case>(Size)> cases_;
  double share_;
  Features known_;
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
                                                   double share, const Features& known) {
  return std::make_unique<RandomOnlyGenerator>(std::move(cases), share, known);
}

}  // namespace bagcheck
