#include "io/audio/riff.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "io/tags.hpp"

namespace lanefold::io {
namespace {

constexpr std::size_t chunk_header = 8;
constexpr std::size_t first_chunk = 12;
constexpr std::uint64_t wrap = std::uint64_t{1} << 32;
/// Padding between chunks is shorter than this.
constexpr std::uint64_t disk_block = 4096;
/// How much of the file is searched at a time.
constexpr std::uint64_t search_bytes = 1 << 20;

/// The chunks that programs write after the samples.
constexpr std::array<std::string_view, 22> known_ids{
    "LIST", "id3 ", "ID3 ", "cue ", "JUNK", "junk", "PAD ", "FLLR", "bext", "iXML", "axml",
    "chna", "_PMX", "smpl", "inst", "acid", "cart", "PEAK", "levl", "fact", "fmt ", "DISP"};

/// Programs that write to a pipe cannot know the size, and give 0 or one near the most that fits.
bool is_placeholder(std::uint64_t size) {
  return size == 0 || (size >= 0x7fff0000 && size <= 0x80000100) ||
         (size >= 0xffff0000 && size < wrap) || size >> 62 != 0;
}

bool is_id(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

[[noreturn]] void refuse_second_recording(std::uint64_t at) {
  refuse("a second recording starts at byte " + std::to_string(at) + "; split the file there");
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
  if (head.size() < chunk_header || !is_id(id)) return std::nullopt;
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

/// Whether the rest of the file is zeros. A recording that starts in silence need not end in it, so
/// this reads from the end.
bool Riff::is_padding(std::uint64_t at) const {
  for (std::uint64_t end = file_.size(); end > at;) {
    const std::uint64_t length = std::min(search_bytes, end - at);
    end -= length;
    if (file_.read(end, length).find_first_not_of('\0') != std::string::npos) return false;
  }
  return true;
}

void Riff::require_no_recording(std::uint64_t from) const {
  constexpr std::array containers{"RIFF", "RIFX", "RF64", "BW64"};
  for (; from < file_.size(); from += search_bytes) {
    const std::string text = file_.read(from, search_bytes + first_chunk);
    for (std::size_t at = chunk_header; (at = text.find("WAVE", at)) != std::string::npos; ++at) {
      if (std::ranges::count(containers, text.substr(at - chunk_header, 4)) > 0)
        refuse_second_recording(from + at - chunk_header);
    }
  }
}

/// Whether the rest of the file is chunks and tags, or nothing. Samples often look like the header
/// of some chunk, so a chunk that is not known must lead to the end or to one that is.
bool Riff::is_metadata(std::uint64_t at) const {
  bool known = false;
  while (at < file_.size()) {
    const bool is_tag = starts_with_tag(file_.read(at, longest_tag_signature));
    const std::optional<Chunk> chunk = chunk_at(at);
    if (is_tag || !chunk) {
      if (is_tag || known) require_no_recording(at);
      return is_tag || known;
    }
    if (chunk->id == "data" || chunk->id == "RIFF" || chunk->id == "RF64")
      refuse_second_recording(at);
    const std::uint64_t start = std::exchange(at, after(*chunk));
    known |= std::ranges::count(known_ids, chunk->id) > 0 || at == riff_size_ + chunk_header;
    if (chunk->end() > file_.size()) {
      if (known) require_no_recording(start);
      return known;
    }
    if (chunk->size == 0 && at == file_.size()) return known;
    if (chunk->size > 0 && at + disk_block > file_.size() && is_padding(at)) return true;
  }
  return true;
}

/// Of the chunks and tags that end the file; its size if there are none. Each must lead exactly to
/// the end or to another, which samples hardly ever do.
std::uint64_t Riff::start_of_last_metadata() const {
  // A tag may hold pictures.
  constexpr std::uint64_t most_searched = 16 * search_bytes;
  constexpr std::size_t ape_footer = 32;
  constexpr std::uint64_t ape_is_header = 1 << 29;
  const std::uint64_t from = file_.size() - std::min(file_.size() - data_->start, most_searched);
  const std::string tail = file_.read(from);
  const std::size_t zeros_from = tail.find_last_not_of('\0') + 1;
  std::vector<bool> starts(tail.size() + 1);
  starts[tail.size()] = true;
  const auto leads_on = [&](std::uint64_t end, bool is_known) {
    return end <= tail.size() && (starts[end] || (is_known && end >= zeros_from));
  };
  const auto starts_chunk = [&](std::size_t at, std::string_view rest) {
    const std::uint64_t size = header_field(rest, 4, 4, order_);
    if (size >= rest.size() || !is_id(rest.substr(0, 4))) return false;
    const bool known = std::ranges::count(known_ids, rest.substr(0, 4)) > 0;
    const std::uint64_t end = at + chunk_header + size;
    return (known || size > 0) && (leads_on(end, known) || leads_on(end + size % 2, known));
  };
  for (std::size_t at = zeros_from; at-- > 0;) {
    const std::string_view rest = std::string_view(tail).substr(at);
    if (rest.size() < chunk_header || !is_id(rest.substr(0, 3))) continue;
    const bool is_ape = rest.starts_with("APETAGEX") && rest.size() >= ape_footer;
    const std::size_t id3 = id3_bytes(rest);
    if (is_ape || rest.starts_with("LYRICSBEGIN") || (id3 > 0 && leads_on(at + id3, true)) ||
        starts_chunk(at, rest))
      starts[at] = true;
    // An APE tag need not have a header, but its footer gives its size.
    if (!is_ape || (header_field(rest, 20, 4) & ape_is_header) != 0) continue;
    const std::uint64_t size = header_field(rest, 12, 4);
    if (size >= ape_footer && size <= at + ape_footer) starts[at + ape_footer - size] = true;
  }
  return from + (std::find(starts.begin(), starts.end(), true) - starts.begin());
}

/// For a header that does not give the size.
Extent Riff::samples_to_end(std::uint64_t frame_bytes) const {
  const Extent all{data_->start, start_of_last_metadata() - data_->start};
  // Only where a frame is one byte can a pad byte pass for a frame.
  if (frame_bytes != 1 || all.size < 2 || all.size % 2 != 0) return all;
  const std::string last = file_.read(all.end() - 2, 2);
  if (last[0] == '\0' || last[1] != '\0') return all;
  refuse("its header gives no size, and the 0 at byte " + std::to_string(all.end() - 1) +
         " may be a sample or padding; correct the header, or read the file as raw from byte " +
         std::to_string(all.start));
}

Extent Riff::samples(std::uint64_t frame_bytes) const {
  const auto [start, stated] = *data_;
  const std::uint64_t held = file_.size() - start;
  for (Extent guess = *data_; guess.size <= held; guess.size += wrap) {
    if (is_metadata(after(guess))) return guess;
  }
  if (is_placeholder(stated)) return samples_to_end(frame_bytes);
  require_data(stated, held);
  const std::uint64_t extra = held - stated;
  if (extra < frame_bytes || is_padding(data_->end())) return *data_;
  const std::size_t zeros = file_.read(data_->end(), disk_block).find_first_not_of('\0');
  if (zeros != std::string::npos && is_metadata(data_->end() + zeros)) return *data_;
  // The program that wrote the file never finished its header.
  if (is_placeholder(riff_size_)) return samples_to_end(frame_bytes);
  refuse("its header promises " + std::to_string(stated) + " bytes of samples from byte " +
         std::to_string(start) + ", but " + std::to_string(extra) +
         " more follow that may be samples too; correct the header, or read the file as raw");
}

}  // namespace lanefold::io
