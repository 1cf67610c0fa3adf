#include "core/tensor_json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>

#include "core/tensor_file.hpp"
#include "core/values_json.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"

namespace bagcheck {
namespace {

/// Up to this many elements are written out, as people read those best.
constexpr std::int64_t kListedElements = 48;
constexpr std::size_t kLongestCycle = 64;

void take_room(const JsonNode& node, std::int64_t elements, std::int64_t& room) {
  room -= elements;
  if (room < 0) {
    node.fail(fmt::format("the case has more than the limit of {} elements", limits::kElements));
  }
}

double filled_elements(const Json& json) {
  double elements = 0;
  if (json.contains("fill") && json.contains("shape")) {
    elements = 1;
    for (const Json& size : json["shape"]) {
      elements *= size.is_number() ? std::max(size.get<double>(), 0.0) : 0;
    }
    // One that is too large by itself is refused in its own place.
    return elements <= limits::kElements ? elements : 0;
  }
  for (const Json& child : json) elements += child.is_structured() ? filled_elements(child) : 0;
  return elements;
}

/// Why the fill cannot make `count` values of the dtype, or "" if it can.
std::string fill_misfit(const Fill& fill, DType dtype, std::int64_t count) {
  const bool whole = fill.pattern != Pattern::Uniform && fill.pattern != Pattern::Normal;
  const double span = fill.high - fill.low;
  if (!std::isfinite(span) || span < 0 || (whole && span > limits::kExactInteger)) {
    return R"("low" and "high" must be finite and in order)";
  }
  if (!whole && !is_floating(real_dtype(dtype))) return "this fill needs a floating dtype";
  const double last = std::max(0.0, static_cast<double>(count) - 1);
  const double repeats = fill.pattern == Pattern::Steps ? last : 1;
  const double top =
      fill.pattern == Pattern::Arange ? std::min(fill.high, fill.low + last) : fill.high;
  const std::string cause = misfit(fill.low * repeats, dtype);
  return cause.empty() ? misfit(top * repeats, dtype) : cause;
}

Fill read_fill(const JsonNode& node, DType dtype, std::int64_t count) {
  const JsonNode name = node.at("fill");
  Fill fill;
  fill.pattern = name.json() == "randn" ? Pattern::Normal : name.choice<Pattern>("fill");
  if (const auto low = node.find("low")) fill.low = low->number();
  if (fill.pattern == Pattern::Arange) fill.high = fill.low + static_cast<double>(count);
  if (fill.pattern == Pattern::Integers || fill.pattern == Pattern::Steps ||
      fill.pattern == Pattern::Skewed)
    fill.high = 9;
  if (const auto high = node.find("high")) fill.high = high->number();
  if (const auto seed = node.find("seed")) fill.seed = seed->seed();
  if (const auto density = node.find("density")) fill.density = density->number();
  if (!(fill.density >= 0 && fill.density <= 1)) node.at("density").fail("expected 0 to 1");
  if (const std::string cause = fill_misfit(fill, dtype, count); !cause.empty()) name.fail(cause);
  return fill;
}

std::vector<double> read_cycle(const JsonNode& node, DType dtype) {
  if (node.json() == "zeros") return {0};
  if (node.json() == "ones") return {1};
  if (node.json().is_string() && !number_from_json(node.json())) return {};
  NestedValues cycle = read_values(node, dtype);
  if (cycle.values.empty()) node.fail("an empty list fills nothing");
  return std::move(cycle.values);
}

Tensor read_filled(const JsonNode& node, DType dtype, const Shape& shape) {
  const std::int64_t count = element_count(shape);
  if (count == 0 && !node.find("fill")) return {dtype, shape, std::vector<double>()};
  const std::vector<double> cycle = read_cycle(node.at("fill"), dtype);
  if (cycle.empty()) return {dtype, shape, read_fill(node, dtype, count)};
  std::vector<double> values(static_cast<std::size_t>(count));
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    values[flat] = cycle[flat % cycle.size()];
  }
  return {dtype, shape, std::move(values)};
}

Tensor patched(const Tensor& tensor, const JsonNode& patches) {
  std::vector<double> values = tensor.values();
  for (const JsonNode& patch : patches.items()) {
    if (patch.json().size() != 2) patch.fail("expected [position, value]");
    values[patch.item(0).integer(0, tensor.count() - 1)] =
        read_element(patch.item(1), tensor.dtype());
  }
  return tensor.with_values(std::move(values));
}

View read_view(const JsonNode& node, const Shape& shape, View view, std::int64_t most) {
  if (const auto strides = node.find("strides")) {
    view.strides.clear();
    for (const JsonNode& stride : strides->items()) {
      view.strides.push_back(stride.integer(0, most));
    }
    if (view.strides.size() != shape.size()) {
      strides->fail(fmt::format("shape {} needs {} strides", shape_text(shape), shape.size()));
    }
  }
  if (const auto offset = node.find("storage_offset")) {
    view.offset = offset->integer(0, most);
  }
  return view;
}

NestedValues read_listed(const JsonNode& node, DType dtype) {
  for (const auto* key : {"fill", "seed", "low", "high", "density", "set"}) {
    if (const auto extra = node.find(key)) extra->fail(R"(this cannot stand beside "values")");
  }
  NestedValues nested = read_values(node.at("values"), dtype);
  if (const auto given = node.find("shape")) {
    const Shape shape = read_shape(*given);
    const bool flat = nested.shape.size() == 1 && nested.shape[0] == element_count(shape);
    if (!flat && shape != nested.shape) {
      given->fail(fmt::format(R"("values" have the shape {})", shape_text(nested.shape)));
    }
    nested.shape = shape;
  }
  return nested;
}

Tensor with_checked_view(const Tensor& tensor, const View& view, const JsonNode& node) {
  Tensor viewed = tensor.with_view(view);
  if (!std::ranges::equal(viewed.values(), tensor.values(), identical)) {
    node.at("strides").fail("elements that share storage must have the same value");
  }
  return viewed;
}

Tensor read_tensor_object(const JsonNode& node, DType dtype, std::int64_t& room) {
  const bool listed = node.find("values").has_value();
  if (!listed && !node.find("shape")) {
    node.fail(R"(a tensor needs "values", or "shape" and "fill", or "file")");
  }
  NestedValues nested =
      listed ? read_listed(node, dtype) : NestedValues{read_shape(node.at("shape")), {}};
  const View view = read_view(node, nested.shape, contiguous_view(nested.shape), limits::kElements);
  take_room(node, std::max(element_count(nested.shape), storage_size(nested.shape, view)), room);
  if (!listed) {
    const Tensor filled = read_filled(node, dtype, nested.shape).with_view(view);
    const auto patches = node.find("set");
    return patches ? patched(filled, *patches) : filled;
  }
  return with_checked_view({dtype, nested.shape, nested.values}, view, node);
}

/// `step` may throw an error about a tensor file, which then also names this place.
template <typename Step>
auto at_place(const JsonNode& node, Step step) try {
  return step();
} catch (const InputError& error) {
  node.fail(error.what());
}

TensorFile open_matching_file(const JsonNode& node, const std::filesystem::path& path) {
  const std::string name = node.string_or_empty("name");
  TensorFile file = at_place(node, [&] { return open_tensor_file(path, name); });
  const DType stored = file.format.dtype;
  if (const auto dtype = node.find("dtype"); dtype && dtype->choice<DType>("dtype") != stored) {
    dtype->fail(fmt::format("{} {} the dtype {}, not {}", path.string(),
                            file.format.is_unsigned ? "is read with" : "has", name_of(stored),
                            dtype->string()));
  }
  if (const auto given = node.find("shape")) {
    if (const Shape shape = read_shape_up_to(*given, limits::kFileElements); shape != file.shape) {
      given->fail(fmt::format("{} has the shape {}, not {}", path.string(), shape_text(file.shape),
                              shape_text(shape)));
    }
  }
  return file;
}

/// Where the shape and the dtype are stated, a file that cannot be read is an error only later.
TensorFile open_stated_file(const JsonNode& node) {
  for (const auto* key : {"values", "fill", "seed", "low", "high", "density", "set", "imag"}) {
    if (const auto extra = node.find(key)) extra->fail(R"(this cannot stand beside "file")");
  }
  const auto path = std::filesystem::path(node.source()).parent_path() / node.at("file").string();
  try {
    return open_matching_file(node, path);
  } catch (const InputError& error) {
    if (!node.find("shape") || !node.find("dtype")) throw;
    const Shape shape = read_shape_up_to(node.at("shape"), limits::kFileElements);
    return {.path = (std::filesystem::current_path() / path).lexically_normal(),
            .name = node.string_or_empty("name"),
            .format = {node.at("dtype").choice<DType>("dtype")},
            .shape = shape,
            .view = contiguous_view(shape),
            .error = error.what()};
  }
}

Tensor read_file_tensor(const JsonNode& node) {
  const auto file = std::make_shared<const TensorFile>(open_stated_file(node));
  const View view = read_view(node, file->shape, file->view, limits::kFileElements);
  const double extent =
      std::inner_product(file->shape.begin(), file->shape.end(), view.strides.begin(), 0.0,
                         std::plus(), std::multiplies<double>());
  if (extent > limits::kFileElements)
    node.fail("its strides span more than the limit of 2^48 elements");
  Tensor tensor(file, view);
  const std::int64_t size = std::max(tensor.count(), storage_size(file->shape, view));
  const bool may_misfit = tensor.layout() == Layout::Broadcast || tensor.dtype() == DType::Int64;
  if (may_misfit && size <= limits::kElements && file->error.empty()) {
    const auto values = at_place(node, [&] { return tensor.unread().values(); });
    with_checked_view({tensor.dtype(), file->shape, values}, view, node);
  }
  return tensor;
}

Tensor with_imaginary_parts(const Tensor& tensor, const JsonNode& node, std::int64_t& room) {
  if (!is_complex(tensor.dtype())) node.fail("this needs a complex dtype");
  const Tensor parts = read_tensor(node, {real_dtype(tensor.dtype()), false}, room);
  if (parts.shape() != tensor.shape()) {
    node.fail(fmt::format("expected the shape {}", shape_text(tensor.shape())));
  }
  return tensor.with_imaginary(parts.values());
}

/// `recipe` with the elements in which `tensor` differs from `base`; null if those are many.
Json with_patches(Json recipe, const Tensor& base, const Tensor& tensor) {
  const std::vector<double>& values = tensor.values();
  const Tensor viewed = base.with_view(tensor.view());
  std::vector<std::size_t> differing;
  for (std::size_t flat = 0; flat < values.size(); ++flat) {
    if (!identical(values[flat], viewed.values()[flat])) differing.push_back(flat);
  }
  if (differing.size() > values.size() / 4) return nullptr;
  for (const std::size_t flat : differing) {
    recipe["set"].push_back({flat, number_to_json(shortest(values[flat], tensor.dtype()))});
  }
  return recipe;
}

Json fill_recipe(const Tensor& tensor, const Fill& fill) {
  Json recipe = {{"fill", name_of(fill.pattern)},
                 {"low", number_to_json(fill.low)},
                 {"high", number_to_json(fill.high)}};
  if (fill.seed != 0) recipe["seed"] = fill.seed;
  if (fill.density < 1) recipe["density"] = fill.density;
  if (!fill_misfit(fill, tensor.dtype(), tensor.count()).empty()) return nullptr;
  return with_patches(std::move(recipe), Tensor(tensor.dtype(), tensor.shape(), fill), tensor);
}

Json cycle_recipe(const Tensor& tensor) {
  const std::span<const double> values = tensor.values();
  for (std::size_t period = 1; period <= std::min(kLongestCycle, values.size() / 2); ++period) {
    if (std::ranges::equal(values.subspan(period), values.first(values.size() - period),
                           identical)) {
      const Shape shape = period == 1 ? Shape{} : Shape{static_cast<std::int64_t>(period)};
      return {{"fill", values_to_json(values.first(period), shape, tensor.dtype())}};
    }
  }
  return nullptr;
}

Json constant_recipe(const Tensor& tensor) {
  const double common = tensor.values()[tensor.values().size() / 2];
  const Tensor base(tensor.dtype(), tensor.shape(), std::vector(tensor.values().size(), common));
  return with_patches({{"fill", number_to_json(common)}}, base, tensor);
}

Json shortest_recipe(const Tensor& tensor) {
  const double first = tensor.values().front();
  const Fill ascending{.low = first, .high = first + static_cast<double>(tensor.count())};
  std::vector<Json> recipes = {cycle_recipe(tensor), constant_recipe(tensor)};
  if (!is_floating(tensor.dtype())) recipes.push_back(fill_recipe(tensor, ascending));
  if (tensor.origin()) recipes.push_back(fill_recipe(tensor, *tensor.origin()));
  std::erase(recipes, nullptr);
  if (recipes.empty()) return nullptr;
  return *std::ranges::min_element(recipes, {},
                                   [](const Json& recipe) { return compact_json(recipe).size(); });
}

}  // namespace

Tensor read_tensor(const JsonNode& node, TensorDefaults defaults, std::int64_t& room) {
  if (!node.json().is_object()) {
    NestedValues nested = read_values(node, defaults.dtype);
    take_room(node, std::ssize(nested.values), room);
    return Tensor(defaults.dtype, nested.shape, std::move(nested.values))
        .with_grad(defaults.requires_grad && is_floating(defaults.dtype));
  }
  node.allow_keys({"values", "shape", "fill", "seed", "low", "high", "density", "set", "dtype",
                   "requires_grad", "strides", "storage_offset", "imag", "file", "name"});
  const auto from_file = node.find("file") ? std::optional(read_file_tensor(node)) : std::nullopt;
  if (const auto name = node.find("name"); name && !from_file) name->fail(R"(this needs "file")");
  const auto named = node.find("dtype");
  const DType dtype = from_file ? from_file->dtype()
                      : named   ? named->choice<DType>("dtype")
                                : defaults.dtype;
  const auto wanted = node.find("requires_grad");
  if (wanted && wanted->boolean() && !is_floating(real_dtype(dtype))) {
    wanted->fail(fmt::format("a tensor of dtype {} cannot require grad", name_of(dtype)));
  }
  Tensor tensor = from_file ? *from_file : read_tensor_object(node, dtype, room);
  if (const auto imag = node.find("imag")) tensor = with_imaginary_parts(tensor, *imag, room);
  return tensor.with_grad(wanted ? wanted->boolean()
                                 : defaults.requires_grad && is_floating(dtype));
}

void require_fills_to_fit(const JsonNode& node) {
  if (filled_elements(node.json()) > limits::kElements) {
    node.fail(fmt::format("the tensors together have more than the limit of {} elements",
                          limits::kElements));
  }
}

Json with_relative_tensor_paths(Json json, const std::filesystem::path& destination) {
  namespace fs = std::filesystem;
  if (!json.contains("file") || !json.contains("shape")) {
    for (Json& child : json) {
      if (child.is_structured()) child = with_relative_tensor_paths(std::move(child), destination);
    }
    return json;
  }
  const auto is_within = [](const fs::path& path, const fs::path& folder) {
    return folder != folder.root_path() && *path.lexically_relative(folder).begin() != "..";
  };
  const fs::path file = json["file"].get<std::string>();
  const fs::path folder = fs::weakly_canonical(fs::absolute(destination).parent_path());
  const fs::path working = fs::current_path();
  // Otherwise the two are not likely to be moved together.
  if (is_within(file, folder) || (is_within(file, working) && is_within(folder, working))) {
    json["file"] = file.lexically_relative(folder).string();
  }
  return json;
}

Json tensor_to_json(const Tensor& tensor, TensorDefaults defaults) {
  Json json = Json::object();
  const auto& file = tensor.file();
  const Json recipe = !file && tensor.count() > kListedElements ? shortest_recipe(tensor) : Json();
  if (file) {
    json["file"] = file->path.string();
    if (!file->name.empty()) json["name"] = file->name;
    json["shape"] = shape_to_json(tensor.shape());
  } else if (!recipe.is_null() || (tensor.count() == 0 && tensor.rank() > 1)) {
    json["shape"] = shape_to_json(tensor.shape());
    if (!recipe.is_null()) json.update(recipe);
  } else {
    json["values"] = values_to_json(tensor.values(), tensor.shape(), tensor.dtype());
  }
  if (!file &&
      !std::ranges::all_of(tensor.imaginary(), [](double part) { return identical(part, 0); })) {
    const DType real = real_dtype(tensor.dtype());
    json["imag"] = tensor_to_json({real, tensor.shape(), tensor.imaginary()}, {real, false});
  }
  if (file || tensor.dtype() != defaults.dtype) json["dtype"] = name_of(tensor.dtype());
  if (tensor.requires_grad() != (defaults.requires_grad && is_floating(tensor.dtype()))) {
    json["requires_grad"] = tensor.requires_grad();
  }
  if (tensor.view().strides != (file ? file->view : contiguous_view(tensor.shape())).strides) {
    json["strides"] = shape_to_json(tensor.view().strides);
  }
  if (tensor.view().offset != 0) json["storage_offset"] = tensor.view().offset;
  return json.size() == 1 && json.contains("values") ? json["values"] : json;
}

}  // namespace bagcheck
