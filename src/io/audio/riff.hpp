// The chunks of a WAV file, in any of its containers: RIFF, RIFX, RF64 and BW64.
#pragma once

#include <optional>
#include <string>

#include "io/input_file.hpp"

namespace lanefold::io {

struct Extent {
  std::uint64_t start;
  std::uint64_t size;

  [[nodiscard]] std::uint64_t end() const { return start + size; }
};

class Riff {
 public:
  /// Refuses a file that lacks a "fmt " or a "data" chunk.
  explicit Riff(const InputFile& file);

  [[nodiscard]] ByteOrder order() const { return order_; }
  /// What the "fmt " chunk holds.
  [[nodiscard]] const std::string& format() const { return *format_; }

  /// Where the samples are. Their stated size holds if only metadata and zeros follow them. A size
  /// that is a placeholder or has wrapped at 32 bits gives way to what the file holds. Refuses a
  /// file that is truncated, or whose last bytes may or may not be samples.
  [[nodiscard]] Extent samples(std::uint64_t frame_bytes) const;

 private:
  struct Chunk : Extent {
    std::string id;
  };

  [[nodiscard]] std::optional<Chunk> chunk_at(std::uint64_t at) const;
  [[nodiscard]] std::uint64_t after(const Extent& chunk) const;
  [[nodiscard]] bool is_padding(std::uint64_t at) const;
  void require_no_recording(std::uint64_t from) const;
  [[nodiscard]] bool is_metadata(std::uint64_t at) const;
  [[nodiscard]] std::uint64_t start_of_last_metadata() const;
  [[nodiscard]] Extent samples_to_end(std::uint64_t frame_bytes) const;

  const InputFile& file_;
  ByteOrder order_;
  /// As the headers state them.
  std::uint64_t riff_size_;
  std::optional<Extent> data_;
  std::optional<std::string> format_;
};

}  // namespace lanefold::io
