#include "core/tensor_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include "core/elements.hpp"
#include "core/values_json.hpp"
#include "support/errors.hpp"
#include "support/json_node.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

static_assert(std::endian::native == std::endian::little, "as both formats are");

// In the order of DType. NumPy has no bfloat16.
constexpr std::array<std::string_view, 10> kSafetensorsDTypes = {
    "F32", "F64", "F16", "BF16", "I64", "I32", "I16", "I8", "U8", "BOOL"};
constexpr std::array<std::string_view, 10> kNumpyDTypes = {"<f4", "<f8", "<f2", "none", "<i8",
                                                           "<i4", "<i2", "|i1", "|u1",  "|b1"};
constexpr std::string_view kNumpyMagic = "\x93NUMPY";
constexpr std::size_t kLongestHeader = std::size_t{100} << 20;

class BinaryFile {
 public:
  explicit BinaryFile(std::filesystem::path path) : path_(std::move(path)) {
    std::error_code error;
    // This also refuses a folder, and a pipe on which opening would wait.
    size_ = std::filesystem::file_size(path_, error);
    if (error) fail(error.message());
    stream_.open(path_, std::ios::binary);
    if (!stream_) fail(std::generic_category().message(errno));
  }

  std::size_t size() const { return size_; }
  std::string name() const { return path_.string(); }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", name(), cause));
  }

  void require_size(std::size_t bytes) const {
    if (bytes > size_) fail(fmt::format("cut short: it has {} bytes, and needs {}", size_, bytes));
  }

  std::string read(std::size_t start, std::size_t count) {
    require_size(start + count);
    std::string bytes(count, '\0');
    stream_.seekg(static_cast<std::streamoff>(start));
    if (!stream_.read(bytes.data(), std::ssize(bytes))) fail("reading it failed");
    return bytes;
  }

  /// The text that follows its own length, a number of `width` bytes at `start`.
  std::string read_header(std::size_t start, std::size_t width) {
    std::uint64_t length = 0;
    std::memcpy(&length, read(start, width).data(), width);
    if (length > kLongestHeader) fail("its header is longer than the limit of 100 MiB");
    return read(start + width, length);
  }

 private:
  std::filesystem::path path_;
  std::size_t size_ = 0;
  std::ifstream stream_;
};

DType stored_dtype(const BinaryFile& file, std::string_view code, Names codes) {
  const auto found = std::ranges::find(codes, code);
  if (found == codes.end() || code == "none") {
    file.fail(
        fmt::format(R"(the dtype "{}" is not supported in a tensor file)", shortened(code, 40)));
  }
  return static_cast<DType>(found - codes.begin());
}

TensorFile read_safetensors_header(BinaryFile& file, const std::string& name) {
  const std::string text = file.read_header(0, 8);
  // A checkpoint has more keys than `parse_json` allows, so all but one are dropped on the way.
  std::vector<std::string> names;
  const auto keep = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (depth > limits::kJsonDepth) file.fail("its header is nested too deeply");
    if (depth != 1 || event != Json::parse_event_t::key) return true;
    if (key == "__metadata__") return false;
    names.push_back(key.get<std::string>());
    return name.empty() ? names.size() == 1 : key == name;
  };
  const Json header = Json::parse(text, keep, /*allow_exceptions=*/false);
  if (header.is_discarded()) file.fail("its safetensors header is not valid JSON");
  if (names.empty()) file.fail("it holds no tensor");
  if (header.empty() || (name.empty() && names.size() > 1)) {
    constexpr std::size_t kShown = 8;
    file.fail(fmt::format(
        "{}; it holds {}{}",
        name.empty() ? R"("name" must say which tensor)"
                     : fmt::format(R"(it has no tensor "{}")", shortened(name, 100)),
        shortened(
            fmt::format("{}",
                        fmt::join(std::span(names).first(std::min(names.size(), kShown)), ", ")),
            400),
        names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : ""));
  }

  TensorFile tensor{.name = header.begin().key()};
  const JsonNode entry = JsonNode(header, file.name()).at(tensor.name);
  tensor.dtype = stored_dtype(file, entry.at("dtype").string(), kSafetensorsDTypes);
  tensor.shape = read_shape_up_to(entry.at("shape"), limits::kFileElements);
  tensor.view = contiguous_view(tensor.shape);
  const JsonNode offsets = entry.at("data_offsets");
  const auto position = [&](std::size_t index) {
    return 8 + text.size() +
           static_cast<std::size_t>(offsets.item(index).integer(0, limits::kExactInteger));
  };
  tensor.start = position(0);
  if (position(1) != tensor.end()) offsets.fail("these do not fit the shape and the dtype");
  return tensor;
}

/// What stands between the delimiters that follow a key of the header, which is a Python dict.
std::string_view npy_field(const BinaryFile& file, std::string_view header, std::string_view key,
                           char opener, char closer) {
  const std::size_t named = header.find(fmt::format("'{}':", key));
  const std::size_t first =
      named == std::string_view::npos ? named : header.find(opener, named + key.size() + 2);
  const std::size_t last = first == std::string_view::npos ? first : header.find(closer, first + 1);
  if (last == std::string_view::npos) file.fail(fmt::format("its .npy header has no {}", key));
  return header.substr(first + 1, last - first - 1);
}

TensorFile read_npy_header(BinaryFile& file) {
  const std::size_t width = file.read(kNumpyMagic.size(), 1) == "\x01" ? 2 : 4;
  const std::string header = file.read_header(8, width);
  const std::string_view code = npy_field(file, header, "descr", '\'', '\'');
  if (code == "|O") file.fail("it holds pickled objects, which are never loaded; save numbers");
  if (code.starts_with('>')) file.fail("it is big-endian; save it in little-endian order");
  TensorFile tensor{.dtype = stored_dtype(file, code, kNumpyDTypes),
                    .start = 8 + width + header.size()};
  const std::string place = file.name() + ": the shape in its header";
  const Json sizes =
      parse_json(fmt::format("[{}]", npy_field(file, header, "shape", '(', ')')), place);
  tensor.shape = read_shape_up_to(JsonNode(sizes, place), limits::kFileElements);
  tensor.view = contiguous_view(tensor.shape);
  if (trimmed(npy_field(file, header, "fortran_order", ':', ',')).starts_with("True")) {
    tensor.view = contiguous_view(Shape(tensor.shape.rbegin(), tensor.shape.rend()));
    std::ranges::reverse(tensor.view.strides);
  }
  return tensor;
}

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
  if (first.size() == kTellingBytes && first.ends_with(std::string_view("\0\0{", 3))) {
    return read_safetensors_header(file, name);
  }
  if (path.extension() == ".safetensors" || path.extension() == ".npy") {
    file.require_size(kTellingBytes);
  }
  file.fail(conversion_advice(path, first));
}

}  // namespace

TensorFile open_tensor_file(const std::filesystem::path& path, const std::string& name) {
  BinaryFile file(path);
  TensorFile tensor = read_any_header(file, name);
  file.require_size(tensor.end());
  tensor.path = std::filesystem::canonical(path);
  return tensor;
}

std::vector<double> read_elements(const TensorFile& file) {
  constexpr std::size_t kChunkBytes = std::size_t{1} << 18;
  BinaryFile source(file.path);
  std::vector<double> stored;
  stored.reserve(static_cast<std::size_t>(element_count(file.shape)));
  for (std::size_t at = file.start; at < file.end(); at += kChunkBytes) {
    const std::vector<double> chunk =
        unpack(source.read(at, std::min(kChunkBytes, file.end() - at)), file.dtype);
    stored.insert(stored.end(), chunk.begin(), chunk.end());
  }
  const auto is_inexact = [](double value) { return std::abs(value) >= limits::kExactInteger; };
  if (file.dtype == DType::Int64 && std::ranges::any_of(stored, is_inexact)) {
    source.fail("it has an integer past the limit of 2^53");
  }
  if (file.view == contiguous_view(file.shape)) return stored;
  std::vector<double> values(stored.size());
  for_each_position(file.shape, file.view, [&](auto flat, auto at) { values[flat] = stored[at]; });
  return values;
}

}  // namespace bagcheck
