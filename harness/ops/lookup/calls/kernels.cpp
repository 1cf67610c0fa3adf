#include "ops/lookup/calls/kernels.hpp"

#include <algorithm>

#include "ops/lookup/reshape.hpp"

namespace bagcheck::lookup {
namespace {

/// The rules that a forward kernel checks itself. The others are its callers' to enforce.
constexpr std::array kRulesOfKernels = {Rule::IndexTooLarge,      Rule::NegativeIndex,
                                        Rule::IntegerTable,       Rule::FirstOffsetNotZero,
                                        Rule::LastOffsetTooLarge, Rule::SampleWeightsDType};

std::string_view bag_kernel_misfit(const Lookup& lookup, const Kernel& kernel) {
  if (lookup.input.rank() != 1 || !lookup.offsets) return "it takes 1-D input with offsets";
  if (lookup.input.layout() > Layout::Offset || lookup.offsets->layout() > Layout::Offset) {
    return "it takes contiguous input and offsets";
  }
  if (kernel.needs_one_index_dtype && lookup.input.dtype() != lookup.offsets->dtype()) {
    return "it takes input and offsets of one dtype";
  }
  if (kernel.job == KernelJob::SampleWeightsGradient && !lookup.sample_weights) {
    return "it needs per_sample_weights";
  }
  return "";
}

}  // namespace

const std::vector<Kernel>& kernels() {
  using enum OpName;
  using enum KernelJob;
  static const std::vector<Kernel> all = {
      {"aten::_embedding_bag",
       EmbeddingBag,
       Forward,
       "ATen/ops/_embedding_bag.h",
       "at::_embedding_bag",
       {"weight", "input", "offsets", "scale_grad_by_freq", "mode", "sparse", "per_sample_weights",
        "include_last_offset", "padding_idx"}},
      {"aten::_embedding_bag_forward_only",
       EmbeddingBag,
       ForwardOnly,
       "ATen/ops/_embedding_bag_forward_only.h",
       "at::_embedding_bag_forward_only",
       {"weight", "input", "offsets", "scale_grad_by_freq", "mode", "sparse", "per_sample_weights",
        "include_last_offset", "padding_idx"}},
      {"aten::_embedding_bag_backward",
       EmbeddingBag,
       TableGradient,
       "ATen/ops/_embedding_bag_backward.h",
       "at::_embedding_bag_backward",
       {"grad_output", "input", "offsets", "offset2bag", "bag_size", "max_indices", "num_weights",
        "scale_grad_by_freq", "mode", "sparse", "per_sample_weights", "padding_idx"}},
      {"aten::_embedding_bag_dense_backward",
       EmbeddingBag,
       TableGradient,
       "ATen/ops/_embedding_bag_dense_backward.h",
       "at::_embedding_bag_dense_backward",
       {"grad_output", "input", "offset2bag", "bag_size", "max_indices", "num_weights",
        "scale_grad_by_freq", "mode", "per_sample_weights", "padding_idx"},
       false,
       true},
      {"aten::_embedding_bag_sparse_backward",
       EmbeddingBag,
       TableGradient,
       "ATen/ops/_embedding_bag_sparse_backward.h",
       "at::_embedding_bag_sparse_backward",
       {"grad_output", "input", "offsets", "offset2bag", "bag_size", "num_weights",
        "scale_grad_by_freq", "mode", "per_sample_weights", "padding_idx"},
       true,
       true},
      {"aten::_embedding_bag_per_sample_weights_backward",
       EmbeddingBag,
       SampleWeightsGradient,
       "ATen/ops/_embedding_bag_per_sample_weights_backward.h",
       "at::_embedding_bag_per_sample_weights_backward",
       {"grad_output", "weight", "input", "offsets", "offset2bag", "mode", "padding_idx"},
       false},
      {"aten::embedding_dense_backward",
       Embedding,
       TableGradient,
       "ATen/ops/embedding_dense_backward.h",
       "at::embedding_dense_backward",
       {"grad_output", "input", "num_weights", "padding_idx", "scale_grad_by_freq"},
       false},
      {"aten::embedding_sparse_backward",
       Embedding,
       TableGradient,
       "ATen/ops/embedding_sparse_backward.h",
       "at::embedding_sparse_backward",
       {"grad_output", "input", "num_weights", "padding_idx", "scale_grad_by_freq"},
       true},
      {"aten::embedding_renorm_",
       Embedding,
       Renorm,
       "ATen/ops/embedding_renorm.h",
       "at::embedding_renorm_",
       {"weight", "input", "max_norm", "norm_type"},
       false},
  };
  return all;
}

const Kernel* kernel_named(std::string_view call) {
  if (call == kFunctionCall) return nullptr;
  const auto found = std::ranges::find(kernels(), call, &Kernel::call);
  return found == kernels().end() ? nullptr : &*found;
}

Lookup as_kernel_has_it(Lookup lookup, const Kernel& kernel) {
  if (kernel.job == KernelJob::Forward) return lookup;
  lookup.autograd = Autograd::Once;
  lookup.sparse = kernel.sparse.value_or(lookup.sparse);
  return with_grads(std::move(lookup), kernel.job == KernelJob::TableGradient,
                    kernel.job == KernelJob::SampleWeightsGradient);
}

std::string_view kernel_misfit(const Lookup& lookup, const Validity& validity,
                               const Kernel& kernel) {
  if (lookup.max_norm.has_value() != (kernel.job == KernelJob::Renorm)) {
    return lookup.max_norm ? "max_norm is applied by aten::embedding_renorm_" : "it needs max_norm";
  }
  if (!is_floating(lookup.weight.dtype()) && !(lookup.bagged() && !kernel.is_backward())) {
    return "it takes a floating table";
  }
  if (const auto misfit = lookup.bagged() ? bag_kernel_misfit(lookup, kernel) : "";
      !misfit.empty()) {
    return misfit;
  }
  if (kernel.is_backward()) {
    const bool follows_forward =
        validity.has_results() || validity.requirement == Requirement::Open;
    const auto is_row = [&](double row) {
      return row >= 0 && row < static_cast<double>(lookup.rows());
    };
    return follows_forward && bounds_of(lookup) &&
                   std::ranges::all_of(lookup.input.values(), is_row)
               ? ""
               : "a backward kernel follows only a valid forward";
  }
  const auto is_broken = [&](Rule rule) { return validity.broken_rule == rule; };
  // The CPU's embedding_renorm_ counts a negative index from the end, and leaves it to the lookup.
  const bool checked = lookup.bagged() ? std::ranges::any_of(kRulesOfKernels, is_broken)
                                       : is_broken(Rule::IndexTooLarge);
  return validity.requirement != Requirement::Refuse || checked
             ? ""
             : "its callers refuse these arguments before it runs";
}

std::vector<OracleTensor> kernel_results(std::vector<OracleTensor> results, const Kernel& kernel) {
  if (kernel.is_backward()) results.erase(results.begin());
  if (kernel.job == KernelJob::Renorm) {
    // It returns the table.
    results.front() = results.back();
    results.front().name = {};
  }
  return results;
}

}  // namespace bagcheck::lookup
