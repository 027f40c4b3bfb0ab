// Files as arrays. This header belongs to the library `lanefold::io`. Every failure is an `Error`
// that names the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanefold/array.hpp"
#include "lanefold/entries.hpp"

namespace lanefold::io {

/// The stored values of a .npy, WAV, FLAC, PNG, BMP, PGM, PPM, SigMF or IQ file, unscaled, as a CPU
/// array. The extension tells SigMF and IQ, and the content tells the rest. Recordings are (frames,
/// channels) and an image is (height, width, channels), top row first and in R, G, B, A order; a
/// single channel has no axis.
///
/// FILE:NAME picks one array of an `Archive`, unless a file has that very name. An archive that
/// holds only one array needs no name.
///
/// The array may be strided. It is a copy, so later changes to the file do not reach it.
LANEFOLD_API AnyArray load(const std::filesystem::path& path);

/// What a file of raw samples does not say about itself.
struct RawLayout {
  /// The name of a `DType`, which is little-endian, or a SigMF type such as "ri16_be" or "cu8".
  /// By default, the type that an IQ extension stands for.
  std::optional<std::string> dtype{};
  /// Row-major; one length may be -1. It must account for every byte after `offset`.
  Shape shape{-1};
  /// Bytes before the first sample.
  std::int64_t offset = 0;
};

/// As `load`, but takes the file for raw samples whatever its name and content.
LANEFOLD_API AnyArray load_raw(const std::filesystem::path& path, const RawLayout& layout);

/// A file to be read in parts. Only the parts in use take memory, so it may be of any size, except
/// that images and compressed audio are loaded when they are opened.
class LANEFOLD_API Reader {
 public:
  /// These take a file as `load` and `load_raw` do.
  explicit Reader(const std::filesystem::path& path);
  Reader(const std::filesystem::path& path, const RawLayout& layout);
  /// Takes `opaque` for the type of a .npy file that states only the size of its elements, which is
  /// how NumPy saves bfloat16 and float8.
  static Reader open(const std::filesystem::path& path, std::optional<DType> opaque);

  /// Of an array in an archive, FILE:NAME.
  [[nodiscard]] const std::filesystem::path& path() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Shape shape() const;
  /// Whether neighbours along the first axis, not the last, are adjacent in the file. Parts that
  /// are long along that axis are read fastest.
  [[nodiscard]] bool is_column_major() const;
  /// Parts that are made of whole boxes of this shape are read fastest. All its lengths are 1
  /// unless the file is stored in chunks.
  [[nodiscard]] Shape chunk_shape() const;
  /// Whether parts are best read by one thread and in the file's order, as compressed ones are.
  [[nodiscard]] bool is_sequential() const;

  /// The elements from the index `start`, for `extent` along each axis, in an array like `load`'s.
  [[nodiscard]] AnyArray read(const Dims& start, const Shape& extent) const;
  /// All of them.
  [[nodiscard]] AnyArray read() const;
  /// As `read`, but maps the elements where they lie if they are adjacent and need no conversion,
  /// so the part may be larger than memory. If the file then shrinks, touching what it lost raises
  /// SIGBUS. Writing to the array never changes the file.
  [[nodiscard]] AnyArray map(const Dims& start, const Shape& extent) const;
  /// Throws if the file is shorter than when it was opened, so that mapped parts may have been
  /// lost.
  void check_length() const;

  struct State;

 private:
  friend class Archive;
  explicit Reader(State state);

  std::shared_ptr<const State> state_;
};

/// Named arrays: a safetensors file or the index of a sharded one, a .npz, HDF5 or NetCDF-4 file, a
/// SigMF archive, or a folder that holds .npy files or one checkpoint. Opening it reads and checks
/// the headers. Threads may share it.
class LANEFOLD_API Archive {
 public:
  /// `opaque` is as for `Reader::open`.
  explicit Archive(const std::filesystem::path& path, std::optional<DType> opaque = {});

  [[nodiscard]] const std::filesystem::path& path() const;
  [[nodiscard]] std::span<const ArrayEntry> entries() const;
  /// Throws unless the entry with this name is an array.
  [[nodiscard]] Reader open(std::string_view name) const;
  /// The same, for one of `entries`.
  [[nodiscard]] Reader open(const ArrayEntry& entry) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Whether the path is that of an `Archive`. FILE:NAME is not, and a SigMF archive of one recording
/// counts as that recording.
LANEFOLD_API bool is_archive(const std::filesystem::path& path);

/// Whether the file holds an array that needs the `opaque` of `Reader::open`.
LANEFOLD_API bool has_opaque_elements(const std::filesystem::path& path);

/// Whether the file has no header, and no SigMF metadata, to say what it holds.
LANEFOLD_API bool is_raw(const std::filesystem::path& path);

/// The frames per second of a WAV, FLAC or SigMF file that states them.
LANEFOLD_API std::optional<double> sample_rate(const std::filesystem::path& path);

/// What the samples of a WAV or FLAC file are: "int" or "uint" and their bits, such as "int24", or
/// "float32" or "float64". Full scale is the range of those bits, and -1 to 1 for floats.
LANEFOLD_API std::optional<std::string> sample_format(const std::filesystem::path& path);

/// The colours of a field, from the start of its range to the end.
enum class Colormap {
  grey,       ///< black to white; NaN is black
  heat,       ///< black, red, yellow, white; NaN is magenta
  diverging,  ///< blue, white, red; NaN is magenta
};

/// An option that the format has no use for is ignored.
struct SaveOptions {
  /// The values that get the first and the last colour; by default the finite minimum and maximum.
  /// Values beyond get the nearer end's colour, and a constant field gets the middle one.
  std::optional<std::pair<double, double>> range{};
  Colormap colormap = Colormap::grey;
  /// Frames per second; by default those of the sources, or 48000 if none states any.
  std::optional<int> sample_rate{};
  /// "uint8", "int9" to "int32", "float32" or "float64"; by default that of the sources, or the
  /// type of the values if none is audio. Another format scales the values, to keep their loudness.
  std::optional<std::string> sample_format{};
  /// The files that the values come from. Those whose loaded arrays the values read count without
  /// being named, also by way of `eval`, `read` and `copy_to`. The target of `into` or `copy` does
  /// not lead back to a file.
  std::vector<std::filesystem::path> sources{};
  /// Called when all is written, before the file gets its name. If it throws, `path` stays as it
  /// was. It is the place to check that a mapped input is still whole.
  std::function<void()> before_commit{};
};

/// Writes `values`, from any device, in the format that the extension names: .npy, .wav, .png,
/// .bmp, .pgm or .ppm. Axes are as `load` gives them. An image of uint8 or uint16 keeps its values
/// unless a range or colours are asked for; any other real type is drawn with 8 bits a channel.
///
/// Audio is rounded to its sample format, and a sample that does not fit that is an error. So is
/// arithmetic on loaded samples that wraps in a type of under 64 bits.
///
/// The file gets its name only when it is whole, so a failure or a signal leaves `path` as it was.
LANEFOLD_API void save(const std::filesystem::path& path, const AnyExpr& values,
                       const SaveOptions& options = {});

/// These throw what `save` would, as far as that is known without computing the values: of the
/// extension and the folder, and then also of the type, the shape and the options.
LANEFOLD_API void check_save(const std::filesystem::path& path);
LANEFOLD_API void check_save(const std::filesystem::path& path, const AnyExpr& values,
                             const SaveOptions& options = {});

}  // namespace lanefold::io
