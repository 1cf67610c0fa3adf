#pragma once

#include <vector>

#include "ops/lookup/lookup.hpp"
#include "ops/oracle_result.hpp"

// The ATen kernels that a case can call on their own. Such a case has the arguments of the whole
// lookup, and the kernel gets its part of them.
namespace bagcheck::lookup {

inline constexpr std::string_view kModuleCall = "module";

/// The part of a lookup that a kernel computes.
enum class KernelJob { Forward, ForwardOnly, Renorm, TableGradient, SampleWeightsGradient };

struct Kernel {
  /// The value of a case's `call`.
  std::string_view call;
  OpName op;
  KernelJob job;
  std::string_view cpp_header;
  std::string_view cpp_function;
  /// In the order of its schema.
  std::vector<std::string_view> parameters;
  /// Set if it computes only one form of gradient.
  std::optional<bool> sparse{};
  /// Its caller has given the indices and the offsets one dtype.
  bool needs_one_index_dtype = false;

  bool is_backward() const { return job >= KernelJob::TableGradient; }
};

const std::vector<Kernel>& kernels();
/// Null for the function and the module.
const Kernel* kernel_named(std::string_view call);

/// The module, and the operator's kernels.
std::vector<Signature> other_calls_of(const Signature& function, OpName op);

/// With the gradients and the `sparse` that go with the kernel, whatever the lookup says.
Lookup as_kernel_has_it(Lookup lookup, const Kernel& kernel);

/// Why PyTorch never calls the kernel for this lookup, or "".
std::string_view kernel_misfit(const Lookup& lookup, const Validity& validity,
                               const Kernel& kernel);

/// Those of the whole lookup's results that the kernel gives.
std::vector<OracleTensor> kernel_results(std::vector<OracleTensor> results, const Kernel& kernel);

}  // namespace bagcheck::lookup
