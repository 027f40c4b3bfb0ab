// Writing WAV files as loud as the recordings that the values come from.
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <set>
#include <utility>

#include "io/audio/wav_format.hpp"
#include "io/readers.hpp"
#include "io/writers.hpp"
#include "lanefold/lanefold.hpp"

namespace lanefold::io {
namespace {

using Kind = SampleFormat::Kind;

const std::string format_option = "--sample-format (in C++, sample_format)";

std::optional<SampleFormat> find_format(std::string_view text) {
  std::vector<SampleFormat> formats{{Kind::real, 32}, {Kind::real, 64}};
  for (int bits = 1; bits <= 32; ++bits) formats.push_back({Kind::signed_integer, bits});
  for (int bits = 1; bits <= 8; ++bits) formats.push_back({Kind::unsigned_integer, bits});
  const auto found = std::ranges::find(formats, text, &SampleFormat::name);
  return found == formats.end() ? std::nullopt : std::optional(*found);
}

int rate_of(const detail::Provenance& sources, const SaveOptions& options) {
  constexpr int usual_rate = 48000;
  if (options.sample_rate) {
    if (*options.sample_rate < 1) refuse("the sample rate must be 1 or more");
    return *options.sample_rate;
  }
  std::set<double> rates;
  for (const double rate : sources.sample_rates) rates.insert(std::round(rate));
  if (rates.empty()) return usual_rate;
  if (rates.size() > 1 || !(*rates.begin() >= 1 && *rates.begin() <= INT_MAX))
    refuse(
        "the inputs have no one sample rate that WAV can hold; give --rate (in C++, sample_rate)");
  return static_cast<int>(*rates.begin());
}

/// The scale that the values are on, and the format that they are written in.
struct Conversion {
  SampleFormat from;
  SampleFormat to;
};

/// That of values which come from no audio: their type's own, unless that is an integer type which
/// only holds the narrower samples that are asked for.
SampleFormat scale_of(DType type, const SampleFormat& wanted) {
  if (!detail::is_integral(type)) return {Kind::real, type == DType::float32 ? 32 : 64};
  const std::optional<SampleFormat> own = find_format(name(type));
  return own && (wanted.kind == Kind::real || own->bits <= wanted.bits) ? *own : wanted;
}

Conversion conversion_of(DType type, const detail::Provenance& sources,
                         const SaveOptions& options) {
  const std::set<std::string> held(sources.sample_formats.begin(), sources.sample_formats.end());
  if (held.size() > 1 && !options.sample_format) {
    refuse("the inputs have samples of " + *held.begin() + " and of " + *held.rbegin() +
           "; bring them to one scale in the expression, and name it with " + format_option);
  }
  const std::string wanted =
      options.sample_format.value_or(held.empty() ? std::string(name(type)) : *held.begin());
  std::optional<SampleFormat> to = find_format(wanted);
  if (!to || detail::is_pair(type)) {
    refuse("WAV holds uint8, int16, int24, int32, float32 or float64, not " +
           (to ? std::string(name(type)) : wanted) + "; cast the values, or give " + format_option);
  }
  const SampleFormat from = held.empty()       ? scale_of(type, *to)
                            : held.size() == 1 ? *find_format(*held.begin())
                                               : *to;
  if (from.kind == Kind::real && detail::is_integral(type) && type != DType::bool_) {
    refuse("the values are " + std::string(name(type)) + ", but full scale is 1; leave them as " +
           "floats, and convert them with " + format_option);
  }
  // WAV has samples of one byte only unsigned.
  if (to->bits <= 8) to->kind = Kind::unsigned_integer;
  return {from, *to};
}

[[noreturn]] void refuse_narrow(DType type, const std::string& verb) {
  refuse("samples " + verb + " in " + std::string(name(type)) +
         " arithmetic; cast them to a wider type first, and if they pass full scale, name a float "
         "type with " +
         format_option);
}

/// Refuses stored results of arithmetic in a type that the samples already fill.
void check_headroom(const detail::Provenance& sources) {
  if (!sources.computed_in) return;
  for (const std::string& format : sources.sample_formats) {
    const SampleFormat samples = find_format(format).value();
    if (samples.kind != Kind::real &&
        std::cmp_greater_equal(samples.bits, 8 * itemsize(*sources.computed_in)))
      refuse_narrow(*sources.computed_in, "may have wrapped");
  }
}

void check_not_wrapped(const AnyExpr& values) {
  for (const auto& [result, exact] : detail::narrow_steps(values)) {
    if (read(Scalar<bool>(any(result != exact)))) refuse_narrow(result.dtype(), "wrap");
  }
}

struct Target : Conversion {
  WavFormat format;
};

Target target_of(const AnyExpr& values, const SaveOptions& options) {
  const std::int64_t channels = values.rank() == 2 ? values.shape()[1] : 1;
  if (values.rank() < 1 || values.rank() > 2 || channels < 1 ||
      channels > WavFormat::most_channels) {
    refuse("WAV holds (frames,) or (frames, channels) with 1 to 1024 channels, not " +
           to_string(values.shape()));
  }
  detail::Provenance sources = detail::provenance_of(values);
  for (const auto& path : options.sources)
    add_to(sources, naming(path, [&] { return recording_of(path); }));
  check_headroom(sources);
  const Conversion conversion = conversion_of(values.dtype(), sources, options);
  return {conversion,
          WavFormat::of(conversion.to, static_cast<int>(channels), rate_of(sources, options))};
}

/// The values in the type of `to`, on the CPU. Refuses any that it cannot hold.
AnyArray converted(const AnyExpr& values, const Conversion& conversion) {
  const auto& [from, to] = conversion;
  const DType type = to.dtype();
  if (from == to && values.dtype() == type && name(type) == to.name())
    return copy_to(Device(), values);

  const double gain = to.full_scale() / from.full_scale();
  const Expr<double> given = cast<double>(values);
  Expr<double> samples = (given - from.silence()) * gain;
  Expr<bool> fits(isfinite(cast(samples, type)) || !isfinite(given));
  if (to.kind != Kind::real) {
    // The loudest samples of a finer format round to one step beyond the largest of this one.
    const double top = to.full_scale();
    const Expr<double> rounded = rint(samples);
    const bool is_finer = from.kind == Kind::real || gain < 1;
    fits = rounded >= -top && (rounded < top || (is_finer && samples <= top));
    samples = minimum(rounded, top - 1) + to.silence();
  }
  const Array<std::int64_t> misfits(values.device(), {});
  const AnyArray result(values.device(), type, values.shape());
  const Array<bool> has_fractions(values.device(), {});
  const Array<bool> passes_one(values.device(), {});
  run(into(result, cast(samples, type)), into(misfits, count_nonzero(!fits)),
      into(has_fractions, any(given != rint(given))), into(passes_one, any(!(abs(given) <= 1))));
  if (from.kind != Kind::real && has_fractions.item() && !passes_one.item()) {
    refuse("the values are fractions from -1 to 1, which is silence on the scale of " +
           from.name() + "; leave out the scaling, since a float type for " + format_option +
           " does it, or round them if silence is meant");
  }
  if (misfits.item() > 0) {
    const double example = read(max(given, mask(!fits)));
    refuse(std::to_string(misfits.item()) + " samples, such as " + to_string(Number(example)) +
           ", do not fit " + to.name() + "; lower or clip them, or name a float type with " +
           format_option);
  }
  return result.device() == Device() ? result : copy_to(Device(), result);
}

std::string chunk(const std::string& id, const std::string& contents) {
  return id + little_endian(contents.size(), 4) + contents;
}

/// Everything before the samples. RF64 takes over where 32 bits cannot hold the sizes, or could be
/// taken for a placeholder.
std::string header(const WavFormat& format, std::uint64_t frames) {
  constexpr std::uint64_t most_riff_bytes = 0xfff00000;
  constexpr std::uint64_t ds64_bytes = 36;
  const std::uint64_t data = frames * format.block_bytes;
  const bool wide = data > most_riff_bytes;
  const auto size = [wide](std::uint64_t value) {
    return little_endian(wide ? UINT32_MAX : value, 4);
  };
  const std::string chunks = chunk("fmt ", format.chunk()) +
                             (format.coding == WavFormat::pcm ? "" : chunk("fact", size(frames))) +
                             "data" + size(data);
  const std::uint64_t riff = 4 + chunks.size() + data + data % 2;
  if (!wide) return "RIFF" + size(riff) + "WAVE" + chunks;
  return "RF64" + size(riff) + "WAVE" +
         chunk("ds64", little_endian(riff + ds64_bytes, 8) + little_endian(data, 8) +
                           little_endian(frames, 8) + little_endian(0, 4)) +
         chunks;
}

/// Writes each sample in the high bits of its bytes.
template <class T>
void write_packed(OutputFile& file, std::span<const T> samples, const WavFormat& format) {
  constexpr std::size_t piece = 1 << 16;
  const std::size_t width = format.sample_bytes;
  const std::size_t shift = 8 * width - format.bits;
  std::string bytes(piece * width + sizeof(T), '\0');
  while (!samples.empty()) {
    const std::size_t count = std::min(piece, samples.size());
    for (std::size_t i = 0; i < count; ++i) {
      const auto word = static_cast<T>(samples[i] << shift);
      std::memcpy(&bytes[i * width], &word, sizeof word);
    }
    file.write({bytes.data(), count * width});
    samples = samples.subspan(count);
  }
}

}  // namespace

void check_wav(const AnyExpr& values, const SaveOptions& options) { target_of(values, options); }

void write_wav(OutputFile& file, const AnyExpr& values, const SaveOptions& options) {
  const Target target = target_of(values, options);
  const WavFormat& format = target.format;
  check_not_wrapped(values);
  const AnyArray samples = converted(values, target);
  const auto count = static_cast<std::size_t>(samples.size());
  const auto write_as = [&]<class T>(T) {
    write_packed<T>(file, {static_cast<const T*>(samples.data()), count}, format);
  };
  file.write(header(format, values.shape()[0]));
  const std::size_t width = itemsize(samples.dtype());
  if (width == 1) write_as(std::uint8_t{});
  if (width == 2) write_as(std::uint16_t{});
  if (width == 4) write_as(std::uint32_t{});
  if (width == 8) write_as(std::uint64_t{});
  file.write(std::string(count * format.sample_bytes % 2, '\0'));
}

}  // namespace lanefold::io
