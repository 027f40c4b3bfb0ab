// The members of a tar file, which is what a SigMF archive is: ustar, with the long names and sizes
// of GNU and pax. They are read where they lie, so that a recording of any size can be mapped.
#include <charconv>

#include "io/archive/archives.hpp"

namespace lanefold::io {
namespace {

constexpr std::size_t tar_block = 512;
constexpr std::uint64_t longest_extension = 1 << 20;

[[noreturn]] void refuse_damage(const std::string& cause) {
  refuse("damaged tar header: " + cause);
}

std::string text_in(std::string_view field) {
  return std::string(field.substr(0, field.find('\0')));
}

std::uint64_t number_in(std::string_view digits, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || (end != digits.end() && *end != ' ' && *end != '\0'))
    refuse_damage(in_quotes(digits) + " is not a number");
  return value;
}

/// Octal digits, or binary after a byte that says so.
std::uint64_t field_value(std::string_view field) {
  if (field.front() == '\x80') return header_field(field, field.size() - 8, 8, ByteOrder::big);
  while (field.starts_with(' ')) field.remove_prefix(1);
  return number_in(field, 8);
}

void check_sum(std::string_view header) {
  constexpr std::size_t at = 148;
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < tar_block; ++i)
    sum += i >= at && i < at + 8 ? ' ' : static_cast<unsigned char>(header[i]);
  if (sum != field_value(header.substr(at, 8))) refuse_damage("its checksum is wrong");
}

/// What an extension says of the next member.
struct Overrides {
  std::optional<std::string> name;
  std::optional<std::uint64_t> size;

  /// Each of pax's records is "LENGTH KEY=VALUE\n".
  void read_pax(std::string_view records) {
    while (!records.empty()) {
      const std::size_t space = records.find(' ');
      const std::uint64_t length = number_in(records.substr(0, space), 10);
      if (space == records.npos || length > records.size() || length < space + 2)
        refuse_damage("a pax record has the wrong length");
      const std::string_view record = records.substr(space + 1, length - space - 2);
      if (record.starts_with("path=")) name = record.substr(5);
      if (record.starts_with("size=")) size = number_in(record.substr(5), 10);
      if (record.starts_with("GNU.sparse.")) refuse("a sparse tar file is not read; unpack it");
      records.remove_prefix(length);
    }
  }
};

std::string name_in(std::string_view header) {
  const bool has_prefix = header.substr(257, 6) == std::string_view("ustar\0", 6);
  const std::string prefix = has_prefix ? text_in(header.substr(345, 155)) : "";
  return prefix + (prefix.empty() ? "" : "/") + text_in(header.substr(0, 100));
}

}  // namespace

std::vector<Member> tar_members(const std::filesystem::path& path) {
  const InputFile file(path);
  std::vector<Member> members;
  Overrides next;
  for (std::uint64_t at = 0;;) {
    const std::string header = file.read(at, tar_block);
    if (header.size() < tar_block) refuse("truncated: the file ends before the archive does");
    if (header.find_first_not_of('\0') == header.npos) return members;
    check_sum(header);
    const char type = header[156];
    const bool is_extension = std::string_view("xgLK").find(type) != std::string_view::npos;
    std::string name = next.name.value_or(name_in(header));
    const std::uint64_t size =
        next.size && !is_extension ? *next.size : field_value(header.substr(124, 12));
    const InputFile data =
        naming(in_quotes(name), [&] { return file.member(at + tar_block, size); });
    at += tar_block + (size + tar_block - 1) / tar_block * tar_block;

    if (is_extension) {
      if (size > longest_extension) refuse("a tar header is over the limit of 1 MiB");
      if (type == 'x') next.read_pax(data.read());
      if (type == 'L') next.name = text_in(data.read());
      continue;
    }
    next = {};
    if (type == '5') continue;  // a folder
    if (name.starts_with("./")) name.erase(0, 2);
    members.push_back({name, {}});
    if (type == '0' || type == '\0') members.back().open = [data] { return InputFile(data); };
  }
}

}  // namespace lanefold::io
