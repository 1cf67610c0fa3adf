#include "core/tensor_headers.hpp"

#include <fmt/ranges.h>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "core/values_json.hpp"
#include "support/json_node.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace bagcheck {
namespace {

struct NamedFormat {
  ElementFormat format;
  std::string_view safetensors;
  std::array<std::string_view, 8> numpy;
};

constexpr auto kNamedFormats = std::to_array<NamedFormat>({
    {{DType::Float32}, "F32", {"f4", "f", "float32", "single"}},
    {{DType::Float64}, "F64", {"f8", "d", "float64", "double", "float"}},
    {{DType::Float16}, "F16", {"f2", "e", "float16", "half"}},
    {{DType::BFloat16}, "BF16", {"bfloat16"}},
    {{DType::Int64}, "I64", {"i8", "q", "l", "int64", "int", "long", "p", "intp"}},
    {{DType::Int32}, "I32", {"i4", "i", "int32", "intc"}},
    {{DType::Int16}, "I16", {"i2", "h", "int16", "short"}},
    {{DType::Int8}, "I8", {"i1", "b", "int8", "byte"}},
    {{DType::UInt8}, "U8", {"u1", "B", "uint8", "ubyte"}},
    {{DType::Bool}, "BOOL", {"b1", "?", "bool"}},
    {{DType::Complex64}, "C64", {"c8", "F", "complex64", "csingle"}},
    {{DType::Complex128}, "", {"c16", "D", "complex128", "cdouble", "complex"}},
    {{DType::Int64, 2, true}, "U16", {"u2", "H", "uint16", "ushort"}},
    {{DType::Int64, 4, true}, "U32", {"u4", "I", "uint32", "uintc"}},
    {{DType::Int64, 8, true}, "U64", {"u8", "Q", "L", "uint64", "uint", "ulong", "P", "uintp"}},
});

template <typename IsNamed>
ElementFormat format_named(const BinaryFile& file, std::string_view code, IsNamed is_named) {
  const auto found = std::ranges::find_if(kNamedFormats, is_named);
  if (found == kNamedFormats.end() || code.empty()) {
    file.fail(
        fmt::format(R"(the dtype "{}" is not supported in a tensor file)", shortened(code, 40)));
  }
  return found->format;
}

ElementFormat numpy_format(const BinaryFile& file, const JsonNode& descr) {
  if (descr.json().is_array()) file.fail("it holds records; save one of their fields");
  const std::string code = descr.string();
  const std::string type = code.substr(code.find_first_of("<>=|") == 0 ? 1 : 0);
  if (type == "O") file.fail("it holds pickled objects, which are never loaded; save numbers");
  ElementFormat format = format_named(file, code, [&](const NamedFormat& each) {
    return !type.empty() && std::ranges::count(each.numpy, type) > 0;
  });
  format.big_endian = code.starts_with('>');
  return format;
}

/// An .npy header is a Python literal. Python 2 wrote 3L and u'shape'.
std::string python_literal_as_json(std::string_view literal) {
  std::string json;
  for (char letter : literal) {
    if (letter == 'L' && !json.empty() &&
        std::isdigit(static_cast<unsigned char>(json.back())) != 0)
      continue;
    if (letter == '\'') letter = '"';
    if (letter == '"' && json.ends_with('u')) json.pop_back();
    json += letter == '(' ? '[' : letter == ')' ? ']' : letter;
  }
  boost::replace_all(json, "True", "true");
  boost::replace_all(json, "False", "false");
  return json.erase(json.find_last_of('}') + 1);
}

/// Parses JSON whose objects at `depth` have a key for each tensor, and keeps only the wanted one
/// of those: a checkpoint has more keys than `parse_json` allows.
Json with_one_tensor(const BinaryFile& file, const std::string& text, std::string_view parent,
                     const std::string& name) {
  const int tensor_depth = parent.empty() ? 1 : 2;
  std::vector<std::string> names;
  bool in_parent = parent.empty();
  const auto keep = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (depth > limits::kJsonDepth) file.fail("its header is nested too deeply");
    if (event != Json::parse_event_t::key || depth > tensor_depth) return true;
    if (depth < tensor_depth) return in_parent = key == parent;
    if (!in_parent || key == "__metadata__") return false;
    names.push_back(key.get<std::string>());
    return name.empty() ? names.size() == 1 : key == name;
  };
  Json json = Json::parse(text, keep, /*allow_exceptions=*/false);
  if (json.is_discarded()) file.fail("its list of tensors is not valid JSON");
  if (names.empty()) file.fail("it holds no tensor");
  if (name.empty() ? names.size() == 1 : std::ranges::count(names, name) > 0) return json;

  constexpr std::size_t kShown = 8;
  const auto shown = std::span(names).first(std::min(names.size(), kShown));
  file.fail(
      fmt::format("{}; it holds {}{}",
                  name.empty() ? R"("name" must say which tensor)"
                               : fmt::format(R"(it has no tensor "{}")", shortened(name, 100)),
                  shortened(fmt::format("{}", fmt::join(shown, ", ")), 400),
                  names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : ""));
}

}  // namespace

TensorFile read_npy_header(BinaryFile& file) {
  const std::size_t width = file.read(kNumpyMagic.size(), 1) == "\x01" ? 2 : 4;
  const std::string text = file.read_header(8, width);
  const std::string place = file.name() + ": its header";
  const Json json = parse_json(python_literal_as_json(text), place);
  const JsonNode header(json, place);
  TensorFile tensor{.format = numpy_format(file, header.at("descr")),
                    .shape = read_shape_up_to(header.at("shape"), limits::kFileElements),
                    .start = 8 + width + text.size()};
  tensor.view = contiguous_view(tensor.shape);
  if (header.at("fortran_order").boolean()) {
    tensor.view = contiguous_view(Shape(tensor.shape.rbegin(), tensor.shape.rend()));
    std::ranges::reverse(tensor.view.strides);
  }
  return tensor;
}

TensorFile read_safetensors_header(BinaryFile& file, const std::string& name) {
  const std::string text = file.read_header(0, 8);
  const Json header = with_one_tensor(file, text, "", name);
  TensorFile tensor{.name = header.begin().key()};
  const JsonNode entry = JsonNode(header, file.name()).at(tensor.name);
  const std::string code = entry.at("dtype").string();
  tensor.format =
      format_named(file, code, [&](const NamedFormat& each) { return each.safetensors == code; });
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

std::string read_checkpoint_index(BinaryFile& file, const std::string& name) {
  if (file.size() > BinaryFile::kLongestHeader) file.fail("larger than the limit of 100 MiB");
  const Json index = with_one_tensor(file, file.read(0, file.size()), "weight_map", name);
  const JsonNode shards = JsonNode(index, file.name()).at("weight_map");
  const auto listed = shards.members();
  if (listed.empty()) shards.fail("expected the file of each tensor");
  return listed.front().second.string();
}

}  // namespace bagcheck
