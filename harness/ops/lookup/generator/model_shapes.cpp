#include "ops/lookup/generator/model_shapes.hpp"

#include <algorithm>

namespace bagcheck::lookup {
namespace {

using enum TableDTypes;
using enum Options;

// Each line: the table's rows, then {rows in use, columns, bags, longest bag}. The comments name
// the limits that a product of two sizes passes.
constexpr auto kBagShapes = std::to_array<ModelShape>({
    {30'522, {500, 384, 260, 4}, Size::All},                    // bags x columns: 2^16
    {4'099, {600, 129, 1'100, 24}, Size::All},                  // all axes past a block at once
    {100'003, {2'000, 32, 4'097, 8}, Size::All},                // bags x rows: 2^24
    {262'147, {1'000, 65, 1'025, 6}, Size::All, Half, AnySum},  // rows x columns: 2^24
    {131'329, {500, 128, 257, 6}, Size::All, Half, AnySum},     // the same, in whole vectors
    {300, {300, 1'028, 3'329, 1}, Size::All, Float32, AnySum},  // a wide table in a big batch
    {64, {8, 8'960, 32, 2}, Size::All, Half},                   // a row that is cut into chunks
    {64, {8, 16'384, 32, 2}, Size::All, Half, Plainest},
    {1'000'000, {20'000, 128, 4'096, 40}, Size::Model},   // bags x rows: 2^31
    {1'000'003, {20'000, 127, 16'385, 20}, Size::Model},  // indices x columns: 2^24
    {1'000'000, {20'000, 128, 65'536, 3}, Size::Model},
    {1'000'000, {20'000, 132, 131'073, 1}, Size::Model, Common, AnySum},  // bags x columns: 2^24
    {2'097'281, {5'000, 128, 4'097, 8}, Size::Model, Float32},            // 1 GiB
    {16'777'731, {5'000, 4, 4'097, 8}, Size::Model},  // a row number that float32 rounds
    {50'257, {2'000, 768, 64, 2'048}, Size::Model},
    {131'329, {500, 4'096, 513, 8}, Size::Model, Half},                 // 1 GiB
    {2'097'409, {500, 1'024, 513, 8}, Size::Huge, Half},                // rows x columns: 2^31
    {1'000'000, {2'000, 2'048, 257, 9'000}, Size::Huge, Half, AnySum},  // indices x columns: 2^31
});

constexpr auto kEmbeddingShapes = std::to_array<ModelShape>({
    {30'522, {400, 384, 513, 1}, Size::All},
    {50'257, {300, 100, 4'099, 1}, Size::All},
    {4'099, {200, 1'028, 257, 1}, Size::All},
    // The hidden sizes of large language models, on and off multiples of 2,048.
    {64, {8, 5'120, 32, 1}, Size::All, Half},
    {64, {8, 7'168, 64, 1}, Size::All, Half, Plainest},
    {64, {8, 8'192, 32, 1}, Size::All, Half, Plainest},
    {64, {8, 8'960, 32, 1}, Size::All, Half},
    {64, {8, 10'752, 32, 1}, Size::All, Half, Plainest},
    {64, {8, 12'288, 32, 1}, Size::All, Half, Plainest},
    {64, {8, 16'384, 32, 1}, Size::All, Half, AnySum},
    // Their vocabularies.
    {65'536, {48, 768, 64, 1}, Size::All, Half, AnySum},
    {262'144, {48, 384, 96, 1}, Size::All, Half, Plainest},
    {1'000'000, {20'000, 128, 65'536, 1}, Size::Model},
    {50'257, {4'000, 768, 8'192, 1}, Size::Model},
    {50'257, {4'000, 768, 22'529, 1}, Size::Model, Common, AnySum},  // indices x columns: 2^24
    {128'256, {600, 4'096, 4'100, 1}, Size::Model, Half, AnySum},
    {128'256, {500, 4'096, 1'024, 1}, Size::Model, Float32},  // 1 GiB
    {131'329, {500, 4'096, 513, 1}, Size::Model, Half},       // 1 GiB
    {16'777'731, {5'000, 4, 16'385, 1}, Size::Model},
    {2'097'409, {500, 1'024, 2'049, 1}, Size::Huge, Half},  // rows x columns: 2^31
});

}  // namespace

std::vector<ModelShape> model_shapes(OpName op, Size size) {
  std::vector<ModelShape> shapes;
  const auto all = op == OpName::EmbeddingBag ? std::span<const ModelShape>(kBagShapes)
                                              : std::span<const ModelShape>(kEmbeddingShapes);
  std::ranges::copy_if(all, std::back_inserter(shapes),
                       [&](const ModelShape& shape) { return shape.size <= size; });
  return shapes;
}

}  // namespace bagcheck::lookup
