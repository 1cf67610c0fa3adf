#include "arguments.hpp"

#include <ATen/EmptyTensor.h>

#include <ATen/ops/from_blob.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cstdlib>
#include <system_error>

namespace bagcheck::native {
namespace {

using protocol::ArgumentTag;

std::shared_ptr<const char> map_file(const std::string& path, std::size_t size) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* pages = file < 0 ? MAP_FAILED : ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  ::close(file);
  if (pages == MAP_FAILED) throw std::system_error(error, std::generic_category(), path);
  return {static_cast<const char*>(pages), [=](const char*) { ::munmap(pages, size); }};
}

TensorArgument decode_tensor(protocol::FrameReader& frame, std::string_view name, ArgumentTag tag) {
  TensorArgument argument;
  argument.name = name;
  argument.upstream = tag == ArgumentTag::Upstream;
  argument.spread = tag == ArgumentTag::SpreadTable;
  argument.type = kScalarTypes.at(static_cast<std::size_t>(frame.word()));
  argument.requires_grad = frame.word() != 0;
  argument.writable = frame.word() != 0;
  const auto rank = static_cast<std::size_t>(frame.word());
  for (auto* numbers : {&argument.shape, &argument.strides}) {
    for (std::size_t dim = 0; dim < rank; ++dim) numbers->push_back(frame.word());
  }
  argument.offset = frame.word();
  argument.leading = frame.word();
  const std::size_t size = static_cast<std::size_t>(frame.word()) * c10::elementSize(argument.type);
  if (tag != ArgumentTag::MappedTable) {
    argument.bytes = frame.blob(size);
    return argument;
  }
  const auto start = static_cast<std::size_t>(frame.word());
  argument.mapping = map_file(std::string(frame.text()), start + size);
  argument.bytes = {argument.mapping.get() + start, size};
  return argument;
}

/// Its zeros are pages that take no memory until they are written.
at::Tensor huge_table(const TensorArgument& table) {
  const auto rows = static_cast<std::size_t>(table.shape[0]);
  const std::size_t row_bytes =
      static_cast<std::size_t>(table.shape[1]) * c10::elementSize(table.type);
  const std::size_t size = rows * row_bytes;
  void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  const std::size_t sent = table.bytes.size() / row_bytes;
  const std::size_t step = table.spread ? rows / sent : 1;
  for (std::size_t row = 0; row < sent; ++row) {
    std::memcpy(static_cast<char*>(pages) + (rows - 1 - (sent - 1 - row) * step) * row_bytes,
                table.bytes.data() + row * row_bytes, row_bytes);
  }
  return at::from_blob(
      pages, {table.storage_size()}, [size](void* start) { ::munmap(start, size); }, table.type);
}

}  // namespace

std::int64_t TensorArgument::storage_size() const {
  return leading + static_cast<std::int64_t>(bytes.size() / c10::elementSize(type));
}

bool TensorArgument::is_plain() const {
  std::int64_t stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    if (strides[dim] != stride) return false;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return offset == 0;
}

at::Tensor TensorArgument::build(const Guard& guard) const {
  if (leading > 0) return huge_table(*this);
  const bool placed = guard.place_input(bytes, name, writable);
  at::Tensor host(at::detail::empty_cpu({storage_size()}, type));
  if (!placed && !bytes.empty()) std::memcpy(host.mutable_data_ptr(), bytes.data(), bytes.size());
  return host;
}

void TensorArgument::move_to(c10::Device device, const at::Tensor& host) {
  if (device.is_cpu() || is_plain()) {
    host.unsafeGetTensorImpl()->set_sizes_and_strides(shape, strides, offset);
    leaf = device.is_cpu() ? host : host.to(device);
  } else {
    // A copy would close the gaps, so the view is taken on the device.
    base = host.to(device);
    leaf = base.as_strided(shape, strides, offset).detach();
  }
  if (requires_grad) leaf.set_requires_grad(true);
  version = leaf._version();
}

Arguments::Arguments(protocol::FrameReader& frame) {
  const auto count = static_cast<std::size_t>(frame.word());
  scalars_.reserve(count);
  tensors_.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view name = frame.text();
    switch (const ArgumentTag tag = frame.enumerator(ArgumentTag::MappedTable)) {
      case ArgumentTag::Flag:
        scalars_.emplace_back(name, frame.word() != 0);
        break;
      case ArgumentTag::Integer:
        scalars_.emplace_back(name, frame.word());
        break;
      case ArgumentTag::Real:
        scalars_.emplace_back(name, std::strtod(std::string(frame.text()).c_str(), nullptr));
        break;
      case ArgumentTag::Text:
        scalars_.emplace_back(name, frame.text());
        break;
      case ArgumentTag::Tensor:
      case ArgumentTag::Upstream:
      case ArgumentTag::SpreadTable:
      case ArgumentTag::MappedTable:
        tensors_.push_back(decode_tensor(frame, name, tag));
    }
  }
}

c10::IValue Arguments::boxed(std::string_view name) const {
  for (const auto& [key, scalar] : scalars_) {
    if (key != name) continue;
    if (const auto* text = std::get_if<std::string_view>(&scalar)) return std::string(*text);
    if (const auto* flag = std::get_if<bool>(&scalar)) return *flag;
    if (const auto* real = std::get_if<double>(&scalar)) return *real;
    return std::get<std::int64_t>(scalar);
  }
  const at::Tensor given = tensor(name);
  return given.defined() ? c10::IValue(given) : c10::IValue();
}

at::Tensor Arguments::tensor(std::string_view name) const {
  for (const auto& [key, replacement] : replacements_) {
    if (key == name) return replacement;
  }
  for (const TensorArgument& argument : tensors_) {
    if (argument.name == name) return argument.leaf;
  }
  return {};
}

}  // namespace bagcheck::native
