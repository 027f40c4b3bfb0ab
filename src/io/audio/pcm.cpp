#include "io/audio/pcm.hpp"

#include <algorithm>

#include "lanefold/algorithm/parallel.hpp"

namespace lanefold::io {
namespace {

/// Gives `use` the index and the value of each sample. Returns whether all fit the layout.
template <std::size_t Bytes, ByteOrder Order, class Use>
bool for_each_sample(std::span<const char> data, PcmLayout layout, Use use) {
  // A sample's bytes are loaded into the high end of a word.
  const int spare = 32 - layout.bits;
  const int above = layout.in_high_bits ? 0 : 8 * static_cast<int>(Bytes) - layout.bits;
  const std::uint32_t low_bits = (std::uint32_t{1} << spare) - 1;
  const std::uint32_t high_bits = ~(UINT32_MAX >> above);
  std::uint32_t stray = 0;
  for (std::size_t i = 0; i < data.size() / Bytes; ++i) {
    std::uint32_t word = 0;
    for (std::size_t byte = 0; byte < Bytes; ++byte) {
      const char next = data[i * Bytes + (Order == ByteOrder::big ? byte : Bytes - 1 - byte)];
      word |= std::uint32_t{static_cast<unsigned char>(next)} << (24 - 8 * byte);
    }
    const auto aligned = static_cast<std::int32_t>(word << above);
    const bool is_extended = static_cast<std::uint32_t>(aligned >> above) == word;
    stray |= (aligned & low_bits) | (is_extended ? 0 : word & high_bits);
    use(i, Bytes == 1 ? static_cast<std::int32_t>(word >> spare) : aligned >> spare);
  }
  return stray == 0;
}

template <class Use>
bool for_each_sample(std::span<const char> data, const PcmLayout& layout, ByteOrder order,
                     Use use) {
  const auto of_width = [&]<std::size_t Bytes>() {
    return order == ByteOrder::big ? for_each_sample<Bytes, ByteOrder::big>(data, layout, use)
                                   : for_each_sample<Bytes, ByteOrder::little>(data, layout, use);
  };
  if (layout.bytes == 1) return of_width.template operator()<1>();
  if (layout.bytes == 2) return of_width.template operator()<2>();
  return layout.bytes == 3 ? of_width.template operator()<3>() : of_width.template operator()<4>();
}

template <class T>
bool unpack(std::span<const char> data, const PcmLayout& layout, ByteOrder order, void* target) {
  return for_each_sample(data, layout, order, [target](std::size_t i, std::int32_t value) {
    static_cast<T*>(target)[i] = static_cast<T>(value);
  });
}

}  // namespace

bool fits_pcm(std::span<const char> data, const PcmLayout& layout, ByteOrder order) {
  return for_each_sample(data, layout, order, [](std::size_t, std::int32_t) {});
}

AnyArray unpack_pcm(std::span<const char> data, const PcmLayout& layout, ByteOrder order,
                    DType type) {
  constexpr std::size_t piece = 1 << 18;
  const std::size_t count = data.size() / layout.bytes;
  const std::size_t width = itemsize(type);
  const auto unpack_piece = width == 1   ? unpack<std::int8_t>
                            : width == 2 ? unpack<std::int16_t>
                                         : unpack<std::int32_t>;
  AnyArray samples(Device(), type, Shape(count));
  detail::parallel_for(
      static_cast<std::ptrdiff_t>((count + piece - 1) / piece), [&](std::size_t i) {
        const std::size_t first = i * piece;
        const auto part =
            data.subspan(first * layout.bytes, std::min(piece, count - first) * layout.bytes);
        if (!unpack_piece(part, layout, order,
                          static_cast<char*>(samples.data()) + first * width)) {
          refuse("its header says that " + std::to_string(layout.bits) + " of each sample's " +
                 std::to_string(8 * layout.bytes) + " bits count, but the others are in use too");
        }
      });
  return samples;
}

}  // namespace lanefold::io
