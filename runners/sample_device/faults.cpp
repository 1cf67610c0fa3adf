#include "faults.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <sstream>
#include <string_view>

namespace bagcheck::sample {
namespace {

struct NamedFault {
  std::string_view name;
  Fault fault;
};

constexpr auto kFaults = std::to_array<NamedFault>({
    {"sparse-backward-raises", Fault::SparseBackwardRaises},
    {"no-bag-backward-kernel", Fault::NoBagBackwardKernel},
    {"no-forward-only-kernel", Fault::NoForwardOnlyKernel},
    {"scalar-index-backward-raises", Fault::ScalarIndexBackwardRaises},
    {"max-starts-from-zero", Fault::MaxStartsFromZero},
    {"padding-gets-gradient", Fault::PaddingGetsGradient},
});

struct FaultSetting {
  std::set<Fault> faults;
  std::string error;
};

std::string unknown_fault(const std::string& name) {
  std::string message = "BAGCHECK_SAMPLE_FAULTS: unknown fault '" + name + "'; the faults are ";
  for (const NamedFault& known : kFaults) {
    if (&known != &kFaults.front()) message += ", ";
    message += known.name;
  }
  return message;
}

FaultSetting parse_faults(const char* list) {
  FaultSetting setting;
  std::istringstream names(list ? list : "");
  for (std::string name; std::getline(names, name, ',');) {
    const auto known = std::ranges::find(kFaults, std::string_view(name), &NamedFault::name);
    if (known == kFaults.end()) return {.faults = {}, .error = unknown_fault(name)};
    setting.faults.insert(known->fault);
  }
  return setting;
}

const FaultSetting& fault_setting() {
  static const FaultSetting setting = parse_faults(std::getenv("BAGCHECK_SAMPLE_FAULTS"));
  return setting;
}

}  // namespace

bool has_fault(Fault fault) { return fault_setting().faults.contains(fault); }

const std::string& fault_error() { return fault_setting().error; }

}  // namespace bagcheck::sample
