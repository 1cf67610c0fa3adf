#include "ops/lookup/generator/lookalike.hpp"

namespace bagcheck::lookup {
namespace {

template <typename Change>
void change_values(Tensor& tensor, Change change) {
  std::vector<double> values = tensor.values();
  for (double& value : values) value = change(value);
  tensor = tensor.with_values(std::move(values));
}

/// Zeros stay zeros, so that a thinned sum stays exact.
double mirrored(double value) { return value == 0 ? 0 : -value; }

void move_one_boundary(Lookup& lookup) {
  if (!lookup.offsets || lookup.offsets->layout() == Layout::Broadcast) return;
  const Bounds bounds = *bounds_of(lookup);
  std::vector<double> offsets = lookup.offsets->values();
  for (std::size_t inner = 1; inner + 1 < bounds.size(); ++inner) {
    if (bounds[inner - 1] == bounds[inner + 1]) continue;
    offsets[inner] += bounds[inner] < bounds[inner + 1] ? 1 : -1;
    break;
  }
  lookup.offsets = lookup.offsets->with_values(std::move(offsets));
}

void change_flags(Lookup& lookup) {
  if (lookup.max_norm) {
    *lookup.max_norm *= 2;
  } else if (lookup.mode != Mode::Max && !lookup.sparse) {
    lookup.scale_grad_by_freq = !lookup.scale_grad_by_freq;
  } else {
    lookup.sparse = false;
  }
}

}  // namespace

std::optional<Lookup> lookalike_of(const Lookup& lookup, Difference difference) {
  Lookup lookalike = lookup;
  const auto differs_in = [&](Difference part) {
    return difference == part || difference == Difference::Contents;
  };
  const std::int64_t rows = std::max<std::int64_t>(lookup.rows(), 1);
  if (differs_in(Difference::Table) && is_floating(lookalike.weight.dtype())) {
    change_values(lookalike.weight, mirrored);
  }
  if (differs_in(Difference::Indices)) {
    change_values(lookalike.input,
                  [&](double row) { return std::fmod(row + 1, static_cast<double>(rows)); });
  }
  if (differs_in(Difference::Offsets)) move_one_boundary(lookalike);
  for (auto* factors : {&lookalike.sample_weights, &lookalike.grad_output}) {
    // Doubled, as two changes of sign would cancel.
    if (differs_in(Difference::Factors) && *factors) {
      change_values(**factors, [](double value) { return 2 * value; });
    }
  }
  if (difference == Difference::Padding && lookup.rows() > 0) {
    lookalike.padding_idx = (lookup.padding_row().value_or(-1) + 1) % rows;
  }
  if (difference == Difference::Mode && lookup.bagged() && !lookup.sample_weights) {
    lookalike.mode = lookup.mode == Mode::Sum ? Mode::Mean : Mode::Sum;
  }
  if (difference == Difference::Flags) change_flags(lookalike);
  if (lookalike == lookup && difference != Difference::Nothing) return std::nullopt;
  return lookalike;
}

}  // namespace bagcheck::lookup
