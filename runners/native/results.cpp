#include "results.hpp"

#include <c10/core/GradMode.h>

#include <ATen/ops/tensor.h>
#include <algorithm>

namespace bagcheck::native {
namespace {

using protocol::Contents;

at::Tensor on_host(const at::Tensor& tensor) {
  return (tensor.is_cpu() ? tensor : tensor.cpu()).resolve_conj().contiguous();
}

std::string_view bytes_of(const at::Tensor& contiguous) {
  return {static_cast<const char*>(contiguous.const_data_ptr()), contiguous.nbytes()};
}

void write_blob(protocol::FrameWriter& frame, const at::Tensor& contiguous) {
  std::ranges::copy(bytes_of(contiguous), frame.blob(contiguous.nbytes()));
}

/// Sparse gradients are left out, as PyTorch's own hold views of the indices.
bool has_address(const at::Tensor& tensor) {
  return tensor.layout() == at::kStrided && tensor.numel() > 0 && tensor.has_storage() &&
         (tensor.is_cpu() || tensor.is_cuda() || tensor.is_privateuseone());
}

ResultInMemory extent_of(ResultName name, const at::Tensor& tensor) {
  std::int64_t last = 0;
  for (std::int64_t dim = 0; dim < tensor.dim(); ++dim)
    last += (tensor.size(dim) - 1) * tensor.stride(dim);
  const auto* start = static_cast<const char*>(tensor.const_data_ptr());
  return {label_of(name), name, start, start + (last + 1) * tensor.element_size()};
}

}  // namespace

void Results::fetch(const at::Tensor& tensor, Rows rows, Fetched& result) const {
  result.type = tensor.scalar_type();
  result.shape = tensor.sizes();
  at::Tensor indices;
  at::Tensor values = tensor;
  if (tensor.is_sparse()) {
    result.form = Form::Coo;
    result.coalesced = tensor.is_coalesced();
    indices = tensor._indices();
    values = tensor._values();
  } else if (rows == Rows::NonZero) {
    const at::Tensor host = on_host(tensor);
    // Bytes are scanned several times as fast as floats, but take -0 for a value.
    const at::Tensor written = host.view(at::kByte).amax(1).nonzero().flatten();
    indices = written.masked_select(host.index_select(0, written).any(1)).unsqueeze(0);
    values = host.index_select(0, indices[0]);
  }
  if (values.numel() > element_limit_ || (indices.defined() && indices.numel() > element_limit_)) {
    return;
  }
  if (indices.defined()) result.indices = on_host(indices);
  result.values = on_host(values);
}

void Results::add(ResultName name, const at::Tensor& tensor, Rows rows) {
  const c10::NoGradGuard no_grad;
  Fetched result;
  result.name = name;
  if (tensor.device().type() != device_.type()) {
    result.defect = "is on the device " + tensor.device().str();
  } else if (std::ranges::count(kScalarTypes, tensor.scalar_type()) == 0) {
    result.defect = std::string("has the dtype ") + c10::toString(tensor.scalar_type());
  } else if (tensor.layout() != at::kStrided && !tensor.is_sparse()) {
    result.defect = c10::str("has the layout ", tensor.layout());
  } else {
    fetch(tensor, rows, result);
    if (!name.is_input() && has_address(tensor))
      in_memory_.push_back(extent_of(name, held_.emplace_back(tensor)));
  }
  fetched_.push_back(std::move(result));
}

void Results::add_changed_rows(const TensorArgument& table) {
  const at::Tensor host = on_host(table.leaf);
  const std::size_t row_bytes = table.bytes.size() / static_cast<std::size_t>(table.shape[0]);
  std::vector<std::int64_t> rows;
  // Past the limit, a row that is not in use is among those that are sent.
  for (std::int64_t row = 0;
       row < table.shape[0] && std::ssize(rows) < element_limit_ / table.shape[1]; ++row) {
    const std::size_t start = static_cast<std::size_t>(row) * row_bytes;
    if (bytes_of(host).substr(start, row_bytes) != table.bytes.substr(start, row_bytes))
      rows.push_back(row);
  }
  const at::Tensor indices = at::tensor(rows);
  fetched_.push_back({.name = {Role::InputAfter, table.name},
                      .type = table.type,
                      .shape = table.shape,
                      .indices = indices.unsqueeze(0),
                      .values = host.index_select(0, indices)});
}

void Results::add_if_changed(const TensorArgument& argument) {
  const c10::NoGradGuard no_grad;
  const at::Tensor& leaf = argument.leaf;
  const ResultName name{Role::InputAfter, argument.name};
  if (argument.leading > 0) return add(name, leaf, Rows::NonZero);
  const bool same_view = leaf.sizes() == at::IntArrayRef(argument.shape) &&
                         (!leaf.is_cpu() || (leaf.strides() == at::IntArrayRef(argument.strides) &&
                                             leaf.storage_offset() == argument.offset));
  if (!same_view) return add(name, leaf);

  bool changed = false;
  if (leaf.is_cpu()) {
    changed = argument.bytes != std::string_view(static_cast<const char*>(leaf.storage().data()),
                                                 leaf.storage().nbytes());
  } else {
    changed = argument.bytes != bytes_of(on_host(argument.base.defined() ? argument.base : leaf));
  }
  if (changed && argument.writable && leaf._version() == argument.version) {
    const std::string tensor(argument.name);
    breaches_.push_back({BreachKind::UnchangedVersion, tensor,
                         "changes " + tensor + " in place, but not its version counter"});
  }
  if (changed && argument.mapping) return add_changed_rows(argument);
  // On a device that only imitates views, a write to the leaf need not reach its base.
  if (changed || argument.base.defined()) add(name, leaf);
  if (changed && !argument.is_plain()) {
    add({Role::StorageAfter, argument.name},
        leaf.is_cpu() ? leaf.as_strided({argument.storage_size()}, {1}, 0) : argument.base);
  }
}

void Results::find_aliases(std::span<const TensorArgument> arguments) {
  for (auto result = in_memory_.begin(); result != in_memory_.end(); ++result) {
    const auto compare = [&](const ResultInMemory& other) {
      if (std::max(result->start, other.start) >= std::min(result->end, other.end)) return;
      breaches_.push_back({BreachKind::Alias, std::string(result->name.tensor),
                           result->label + " shares memory with " + other.label});
    };
    const auto bytes = held_[static_cast<std::size_t>(result - in_memory_.begin())].nbytes();
    if (std::cmp_less(result->end - result->start, bytes)) {
      breaches_.push_back({BreachKind::Alias, std::string(result->name.tensor),
                           result->label + " has elements that share memory"});
    }
    std::for_each(in_memory_.begin(), result, compare);
    for (const TensorArgument& argument : arguments) {
      // Autograd lets a backward return a view of the gradient that it gets.
      if (has_address(argument.leaf) && !(argument.upstream && result->name.role == Role::Gradient))
        compare(extent_of({Role::Output, argument.name}, argument.leaf));
    }
  }
}

void Results::write(protocol::FrameWriter& frame) const {
  for (const Fetched& result : fetched_) {
    frame.word(result.name.role);
    frame.text(result.name.tensor);
    if (!result.defect.empty()) {
      frame.word(Contents::Defect);
      frame.text(result.defect);
      continue;
    }
    frame.word(result.indices.defined()  ? Contents::Entries
               : result.values.defined() ? Contents::Dense
                                         : Contents::None);
    frame.word(std::ranges::find(kScalarTypes, result.type) - kScalarTypes.begin());
    frame.counted_words(result.shape);
    frame.word(result.form);
    if (result.indices.defined()) {
      frame.word(result.indices.size(0));
      frame.word(result.indices.size(1));
      frame.word(result.coalesced);
      write_blob(frame, result.indices);
    }
    if (result.values.defined()) write_blob(frame, result.values);
  }
}

}  // namespace bagcheck::native
