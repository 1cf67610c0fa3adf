// What an operator needs to write edits of its own. shrink/ has those that all operators share.
#pragma once

#include <functional>
#include <vector>

#include "core/axes.hpp"

namespace bagcheck {

/// Changes a copy of the case that it was made for. The result is dropped if its arguments do not
/// fit each other, or if it breaks another rule than the original.
using Edit = std::function<void(Case&)>;
using Edits = std::vector<Edit>;

/// Removes the slices from `first` up to `end` from so many.
struct Cut {
  std::int64_t size;
  std::int64_t first;
  std::int64_t end;

  Picks kept() const;
};

/// Smaller sizes to try. Thresholds come first and ascend, which finds the lowest one even if some
/// larger sizes pass. The rest bisects.
std::vector<std::int64_t> sizes_below(std::int64_t size);

/// To each of those sizes, from either end; and then one piece from the middle at a time.
std::vector<Cut> cuts_of(std::int64_t size);

/// The values that shrinking moves towards: small, positive, whole and mostly distinct. The periods
/// are prime, so that rows a power of two apart differ.
inline constexpr Fill kPlainTable{Pattern::Arange, 1, 61};
inline constexpr Fill kPlainFactors{Pattern::Arange, 2, 4};
inline constexpr Fill kPlainUpstream{Pattern::Arange, 1, 7};

/// A tensor of the case's parameter, with plain values. Indices become 0.
Tensor plain_like(const Case& test_case, std::size_t slot, const Tensor& tensor);

/// Leaves indices and offsets as they are.
void make_values_plain(Case& test_case);

}  // namespace bagcheck
