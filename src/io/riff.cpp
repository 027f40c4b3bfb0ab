#include "io/riff.hpp"

#include <algorithm>
#include <array>

#include "io/tags.hpp"

namespace lanefold::io {
namespace {

constexpr std::size_t chunk_header = 8;
constexpr std::size_t first_chunk = 12;
constexpr std::uint64_t wrap = std::uint64_t{1} << 32;
/// Padding is shorter than this, and what a recorder writes between two headers is longer.
constexpr std::uint64_t disk_block = 4096;

/// The chunks that programs write after the samples.
constexpr std::array<std::string_view, 22> known_ids{
    "LIST", "id3 ", "ID3 ", "cue ", "JUNK", "junk", "PAD ", "FLLR", "bext", "iXML", "axml",
    "chna", "_PMX", "smpl", "inst", "acid", "cart", "PEAK", "levl", "fact", "fmt ", "DISP"};

/// Programs that write to a pipe cannot know the size, and give 0 or one near the most that fits.
bool is_placeholder(std::uint64_t size) {
  return size == 0 || (size >= 0x7fff0000 && size <= 0x80000100) ||
         (size >= 0xffff0000 && size < wrap) || size >> 62 != 0;
}

}  // namespace

Riff::Riff(const InputFile& file) : file_(file) {
  constexpr std::uint64_t longest_format = 1 << 16;
  const std::string head = file.read(0, chunk_header);
  order_ = head.starts_with("RIFX") ? ByteOrder::big : ByteOrder::little;
  riff_size_ = header_field(head, 4, 4, order_);
  std::uint64_t wide_data_size = 0;
  for (std::uint64_t at = first_chunk; !data_ || !format_;) {
    require_header(file.read(at, chunk_header), chunk_header);
    std::optional<Chunk> chunk = chunk_at(at);
    if (!chunk) refuse("damaged WAV file: no chunk starts at byte " + std::to_string(at));
    if (chunk->id == "fmt ") {
      format_ = file.read(chunk->start, std::min(chunk->size, longest_format));
    } else if (chunk->id == "ds64") {
      const std::string sizes = file.read(chunk->start, 16);
      riff_size_ = header_field(sizes, 0, 8);
      wide_data_size = header_field(sizes, 8, 8);
    } else if (chunk->id == "data" && !data_) {
      data_ = {chunk->start, wide_data_size != 0 ? wide_data_size : chunk->size};
      chunk->size = std::min(data_->size, file.size());
    }
    at = after(*chunk);
  }
}

std::optional<Riff::Chunk> Riff::chunk_at(std::uint64_t at) const {
  const std::string head = file_.read(at, chunk_header);
  const std::string id = head.substr(0, 4);
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (head.size() < chunk_header || !std::ranges::all_of(id, is_printable)) return std::nullopt;
  return Chunk{{at + chunk_header, header_field(head, 4, 4, order_)}, id};
}

/// A chunk of odd size is followed by a pad byte, which some programs leave out.
std::uint64_t Riff::after(const Extent& chunk) const {
  if (chunk.size % 2 == 0) return chunk.end();
  const std::string next = file_.read(chunk.end(), longest_tag_signature);
  const std::string id = next.substr(0, 4);
  const bool unpadded =
      id == "data" || std::ranges::count(known_ids, id) > 0 || starts_with_tag(next);
  return chunk.end() + (unpadded ? 0 : 1);
}

/// Whether the rest of the file is a few zeros.
bool Riff::is_padding(std::uint64_t at) const {
  const std::string rest = file_.read(at, disk_block);
  return rest.size() < disk_block && rest.find_first_not_of('\0') == std::string::npos;
}

/// Whether the rest of the file is chunks and tags, or nothing. Samples often look like the header
/// of some chunk, so a chunk that is not known must lead to the end or to one that is.
bool Riff::is_metadata(std::uint64_t at) const {
  bool known = false;
  while (at < file_.size()) {
    if (starts_with_tag(file_.read(at, longest_tag_signature))) return true;
    const std::optional<Chunk> chunk = chunk_at(at);
    if (!chunk) return known;
    if (chunk->id == "data" || chunk->id == "RIFF" || chunk->id == "RF64") {
      refuse("a second recording starts at byte " + std::to_string(at) + "; split the file there");
    }
    at = after(*chunk);
    known |= std::ranges::count(known_ids, chunk->id) > 0 || at == riff_size_ + chunk_header;
    if (chunk->end() > file_.size()) return known;
    if (chunk->size > 0 && is_padding(at)) return true;
  }
  return true;
}

/// Of the chunks or the tag that end the file; its size if there are none.
std::uint64_t Riff::start_of_last_metadata() const {
  constexpr std::uint64_t most_searched = 1 << 20;
  const std::uint64_t from = file_.size() - std::min(file_.size() - data_->start, most_searched);
  std::string tail = file_.read(from);
  if (tail.size() >= id3v1_bytes && starts_with_tag(tail.substr(tail.size() - id3v1_bytes)))
    tail.resize(tail.size() - id3v1_bytes);
  const std::uint64_t end = from + tail.size();
  const auto leads_to_end = [&](std::uint64_t at) {
    while (const std::optional<Chunk> chunk = chunk_at(at)) {
      at = after(*chunk);
      if (at == end || chunk->end() == end) return true;
    }
    return false;
  };
  std::uint64_t first = end;
  for (const std::string_view id : known_ids) {
    std::size_t at = tail.find(id);
    while (at != std::string::npos && !leads_to_end(from + at)) at = tail.find(id, at + 1);
    if (at != std::string::npos) first = std::min(first, from + at);
  }
  return first;
}

Extent Riff::samples(std::uint64_t frame_bytes) const {
  const auto [start, stated] = *data_;
  const std::uint64_t held = file_.size() - start;
  for (Extent guess = *data_; guess.size <= held; guess.size += wrap) {
    if (is_metadata(after(guess))) return guess;
  }
  if (!is_placeholder(stated)) {
    require_data(stated, held);
    const std::uint64_t extra = held - stated;
    if (extra < frame_bytes || is_padding(data_->end())) return *data_;
    const bool is_in_riff = is_placeholder(riff_size_) || riff_size_ + chunk_header == file_.size();
    if (extra < disk_block && !is_in_riff) {
      refuse("its header promises " + std::to_string(stated) + " bytes of samples from byte " +
             std::to_string(start) + ", but " + std::to_string(extra) +
             " more follow that may be samples too; correct the header, or read the file as raw");
    }
  }
  return {start, start_of_last_metadata() - start};
}

}  // namespace lanefold::io
