#include "timing/slow_findings.hpp"

#include <fmt/format.h>

namespace bagcheck::timing {

const Expectation* excuse_for(const Backend& backend, const Trial& trial, Phase pass,
                              double factor) {
  for (const Expectation& each : backend.rules.expectations) {
    if (!backend.rules.strict && each.explains(trial.features, {Kind::Slow, "", pass}) &&
        factor <= each.up_to.value_or(factor))
      return &each;
  }
  return nullptr;
}

Finding slow_finding(const Trial& trial, Phase pass, const Condition& trigger,
                     const Slowdown& slowdown, const Expectation* excuse) {
  Finding finding;
  finding.symptom = {Kind::Slow, "", pass};
  finding.example = trial.make();
  finding.features = trial.features;
  finding.trigger = finding.scope = excuse != nullptr ? excuse->when : trigger;
  finding.id = finding_id(finding.op(), finding.symptom, finding.trigger);
  finding.count = 1;
  finding.slowdown = slowdown;
  const double on_cpu = trial.best(Side::Cpu, pass);
  finding.evidence = {"about " + time_text(slowdown.against_seconds),
                      on_cpu > 0 ? time_text(on_cpu) : "did not run", time_text(slowdown.seconds)};
  if (excuse != nullptr) mark_expected(finding, *excuse, false);
  return finding;
}

bool covers(const Finding& finding, const Trial& trial, Phase pass) {
  return finding.symptom.phase == pass && finding.trigger.matches(trial.features) &&
         finding.features[feature::kOp] == trial.features[feature::kOp];
}

std::string factor_text(double factor) {
  return fmt::format("{:.{}f}", factor, factor < 10 ? 2 : 0);
}

}  // namespace bagcheck::timing
