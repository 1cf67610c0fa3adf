#include "core/tensor_file.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/elements.hpp"
#include "core/tensor_headers.hpp"
#include "support/limits.hpp"

namespace bagcheck {
namespace {

static_assert(std::endian::native == std::endian::little, "as safetensors files are");

/// What to do about a file that is in neither format.
std::string conversion_advice(const std::filesystem::path& path, std::string_view first_bytes) {
  const std::filesystem::path extension = path.extension();
  if (first_bytes.starts_with("version h")) return "it is a Git LFS pointer; run git lfs pull";
  if (extension == ".npz") return "it is an archive; unzip it, and name one of its .npy files";
  if (extension == ".pt" || extension == ".pth" || first_bytes.starts_with("PK\x03\x04") ||
      first_bytes.starts_with('\x80')) {
    return "it is a pickle, and pickles are never loaded. If you trust it, convert it in Python: "
           R"(safetensors.torch.save_file(torch.load(PATH, weights_only=True), "NEW.safetensors"))"
           R"(; for one tensor, pass {"weight": tensor})";
  }
  return "it is neither a safetensors nor an .npy file";
}

TensorFile read_any_header(BinaryFile& file, const std::string& name) {
  constexpr std::size_t kTellingBytes = 9;
  const std::filesystem::path path = file.name();
  const std::string first = file.read(0, std::min(file.size(), kTellingBytes));
  if (first.starts_with(kNumpyMagic)) return read_npy_header(file);
  // The high bytes of the header's length, and then the start of JSON.
  if (first.size() == kTellingBytes && first[6] == 0 && first[7] == 0 &&
      first.find_first_of("{ \t\r\n", 8) == 8) {
    return read_safetensors_header(file, name);
  }
  if (path.extension() == ".safetensors" || path.extension() == ".npy") {
    file.require_size(kTellingBytes);
  }
  file.fail(conversion_advice(path, first));
}

std::vector<double> decoded(std::string bytes, const ElementFormat& format) {
  const std::size_t width = format.bytes / (is_complex(format.dtype) ? 2 : 1);
  for (std::size_t at = 0; format.big_endian && at < bytes.size(); at += width) {
    std::ranges::reverse(std::span(bytes).subspan(at, width));
  }
  if (!format.is_unsigned) return unpack(bytes, format.dtype);
  std::vector<double> values;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::uint64_t number = 0;
    std::memcpy(&number, &bytes[at], width);
    values.push_back(static_cast<double>(number));
  }
  return values;
}

std::vector<double> read_part(BinaryFile& source, const TensorFile& file, std::size_t start,
                              std::size_t bytes) {
  std::vector<double> values = decoded(source.read(start, bytes), file.format);
  const auto is_inexact = [](double value) { return std::abs(value) >= limits::kExactInteger; };
  if (file.format.dtype == DType::Int64 && std::ranges::any_of(values, is_inexact)) {
    source.fail("it has an integer past the limit of 2^53");
  }
  return values;
}

}  // namespace

bool is_checkpoint_index(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return path.extension() == ".json" && (name.find(".safetensors.index.") != std::string::npos ||
                                         name.find(".bin.index.") != std::string::npos);
}

TensorFile open_tensor_file(const std::filesystem::path& path, const std::string& name) {
  const auto shard_in = [&](BinaryFile index) { return read_checkpoint_index(index, name); };
  BinaryFile file(is_checkpoint_index(path) ? path.parent_path() / shard_in(BinaryFile(path))
                                            : path);
  TensorFile tensor = read_any_header(file, name);
  file.require_size(tensor.end());
  tensor.path = std::filesystem::canonical(file.name());
  return tensor;
}

void read_in_parts(const TensorFile& file,
                   const std::function<void(std::span<const double>)>& take) {
  constexpr std::size_t kChunkBytes = std::size_t{1} << 18;
  if (!file.error.empty()) throw InputError(file.error);
  BinaryFile source(file.path);
  for (std::size_t at = file.start; at < file.end(); at += kChunkBytes)
    take(read_part(source, file, at, std::min(kChunkBytes, file.end() - at)));
}

std::vector<double> read_rows(const TensorFile& file, std::span<const std::int64_t> rows) {
  BinaryFile source(file.path);
  const std::size_t row_bytes = static_cast<std::size_t>(file.shape[1]) * file.format.bytes;
  std::vector<double> values;
  for (const std::int64_t row : rows) {
    std::ranges::copy(
        read_part(source, file, file.start + static_cast<std::size_t>(row) * row_bytes, row_bytes),
        std::back_inserter(values));
  }
  return values;
}

std::vector<double> read_elements(const TensorFile& file) {
  const std::int64_t parts = is_complex(file.format.dtype) ? 2 : 1;
  std::vector<double> stored;
  if (file.error.empty())
    stored.reserve(static_cast<std::size_t>(parts * element_count(file.shape)));
  read_in_parts(file, [&](std::span<const double> part) {
    stored.insert(stored.end(), part.begin(), part.end());
  });
  if (file.view == contiguous_view(file.shape)) return stored;
  std::vector<double> values(stored.size());
  for_each_position(file.shape, file.view, [&](auto flat, auto at) {
    std::copy_n(stored.begin() + parts * at, parts, values.begin() + parts * flat);
  });
  return values;
}

}  // namespace bagcheck
