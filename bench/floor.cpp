// The least that a differential test can cost: two bare libtorch calls, forward and backward, for
// each of the cases of `bagcheck run --size small --only FILTER`. Prints the CPU and wall seconds
// of the calls alone, and the number of cases.

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>

#include <chrono>
#include <ctime>
#include <iostream>

#include "frontend.hpp"
#include "judge/prepared_case.hpp"
#include "ops/lookup/feature_specs.hpp"
#include "ops/registry.hpp"
#include "plan/case_stream.hpp"
#include "query/condition_json.hpp"

namespace bagcheck {
namespace {

const native::Guard no_guard("");

struct BareCall {
  explicit BareCall(protocol::FrameReader frame)
      : name(frame.text()),
        passes(frame.word()),
        grad_enabled(frame.word() != 0),
        element_limit(frame.word()),
        arguments(frame),
        threads(static_cast<int>(frame.word())) {
    for (native::TensorArgument& tensor : arguments.tensors())
      tensor.move_to(c10::kCPU, tensor.build(no_guard));
  }

  void run() const {
    if (threads != at::get_num_threads()) at::set_num_threads(threads);
    const c10::AutoGradMode grad_mode(grad_enabled);
    try {
      const at::Tensor output = native::call_frontend(name, arguments);
      for (auto left = passes; left > 0; --left) {
        output.backward(arguments.tensor("grad_output"), left > 1);
      }
    } catch (const c10::Error&) {
      return;  // Refusals are cases too.
    }
  }

  std::string_view name;
  std::int64_t passes;
  bool grad_enabled;
  std::int64_t element_limit;
  native::Arguments arguments;
  int threads;
};

/// The C++ frontend corrupts memory on these, and nothing here could survive that.
bool is_hazardous(const Features& features) {
  return features.is(feature::kInputRank, 2) && features.has(feature::kIncludeLastOffset) &&
         features.is(feature::kBags, 1);
}

void measure(std::int64_t wanted, const std::string& filter) {
  CaseStream stream({.size = Size::Small, .only = parse_filter(filter, "the filter")});
  std::int64_t cases = 0;
  std::clock_t cpu = 0;
  std::chrono::duration<double> wall{};
  while (cases < wanted) {
    std::vector<PreparedCase> batch;
    while (batch.size() < 256) {
      for (Case& test_case : stream.next()) batch.emplace_back(std::move(test_case));
    }
    std::vector<BareCall> calls;
    for (const PreparedCase& prepared : batch) {
      if (is_hazardous(prepared.features())) continue;
      const std::string& frame = prepared.call().frame;
      for (int side = 0; side < 2; ++side) {
        calls.emplace_back(*protocol::FrameReader::open(frame, frame.size()));
      }
      ++cases;
    }
    const std::clock_t cpu_start = std::clock();
    const auto wall_start = std::chrono::steady_clock::now();
    for (const BareCall& call : calls) call.run();
    cpu += std::clock() - cpu_start;
    wall += std::chrono::steady_clock::now() - wall_start;
  }
  std::cout << static_cast<double>(cpu) / CLOCKS_PER_SEC << ' ' << wall.count() << ' ' << cases
            << '\n';
}

}  // namespace
}  // namespace bagcheck

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::invalid_argument("usage: bagcheck-floor CASES FILTER");
    bagcheck::measure(std::stoll(argv[1]), argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
