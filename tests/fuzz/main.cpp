// libFuzzer's entry points. BAGCHECK_FUZZ_TARGET names the reader; if BAGCHECK_FUZZ_SEEDS names a
// folder, the target's seeds are written there first.
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "tests/fuzz/targets.hpp"

namespace {

const bagcheck::test::FuzzTarget* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("BAGCHECK_FUZZ_TARGET");
  target = &bagcheck::test::fuzz_target(name != nullptr ? name : "");
  if (const char* folder = std::getenv("BAGCHECK_FUZZ_SEEDS")) {
    int number = 0;
    for (const std::string& seed : target->seeds()) {
      std::ofstream(std::string(folder) + "/seed-" + std::to_string(number++)) << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target->accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
