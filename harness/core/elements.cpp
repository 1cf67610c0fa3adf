#include "core/elements.hpp"

#include <cstring>

namespace bagcheck {
namespace {

template <typename Stored>
struct PlainCodec {
  using Bits = Stored;
  static Bits encode(double value) { return static_cast<Bits>(value); }
  static double decode(Bits bits) { return static_cast<double>(bits); }
};

struct BFloat16Codec {
  using Bits = std::uint16_t;
  static Bits encode(double value) {
    return static_cast<Bits>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16);
  }
  static double decode(Bits bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Scaling by 2^-1008 gives a double the exponent field that the half would have, subnormals too.
struct Float16Codec {
  using Bits = std::uint16_t;
  static Bits encode(double value) {
    if (std::isnan(value)) return 0x7e00;
    const auto size = std::bit_cast<std::uint64_t>(std::abs(value) * 0x1p-1008) >> 42;
    return static_cast<Bits>((std::signbit(value) ? 0x8000 : 0) |
                             (std::isinf(value) ? 0x7c00 : size));
  }
  static double decode(Bits bits) {
    const std::uint64_t size = bits & 0x7fffU;
    if (size > 0x7c00) return std::numeric_limits<double>::quiet_NaN();
    const double value = size == 0x7c00 ? std::numeric_limits<double>::infinity()
                                        : std::bit_cast<double>(size << 42) * 0x1p1008;
    return bits >> 15 != 0 ? -value : value;
  }
};

template <typename Use>
void with_codec(DType dtype, Use use) {
  switch (dtype) {
    case DType::Float32:
    case DType::Complex64:
      return use(PlainCodec<float>());
    case DType::Float64:
    case DType::Complex128:
      return use(PlainCodec<double>());
    case DType::Float16:
      return use(Float16Codec());
    case DType::BFloat16:
      return use(BFloat16Codec());
    case DType::Int64:
      return use(PlainCodec<std::int64_t>());
    case DType::Int32:
      return use(PlainCodec<std::int32_t>());
    case DType::Int16:
      return use(PlainCodec<std::int16_t>());
    case DType::Int8:
      return use(PlainCodec<std::int8_t>());
    case DType::UInt8:
    case DType::Bool:
      return use(PlainCodec<std::uint8_t>());
  }
}

}  // namespace

void pack(std::span<const double> values, DType dtype, char* out) {
  with_codec(dtype, [&](auto codec) {
    for (const double value : values) {
      const auto bits = codec.encode(value);
      std::memcpy(out, &bits, sizeof bits);
      out += sizeof bits;
    }
  });
}

std::vector<double> unpack(std::string_view bytes, DType dtype) {
  std::vector<double> values(bytes.size() / byte_size(real_dtype(dtype)));
  with_codec(dtype, [&](auto codec) {
    typename decltype(codec)::Bits bits{};
    for (std::size_t index = 0; index < values.size(); ++index) {
      std::memcpy(&bits, bytes.data() + index * sizeof bits, sizeof bits);
      values[index] = codec.decode(bits);
    }
  });
  return values;
}

}  // namespace bagcheck
