#include "inputs.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <stdexcept>

#include "lanefold/algorithm/parallel.hpp"
#include "lanefold/base/error.hpp"

namespace lanefold::cli {
namespace {

using Words = std::vector<std::string>;

struct Setting {
  /// Empty for every raw file.
  std::string file;
  std::string value;
};

/// A file's name may hold '=', and a value never does.
Setting split(const std::string& word) {
  const std::size_t at = word.rfind('=');
  if (at == std::string::npos) return {"", word};
  return {word.substr(0, at), word.substr(at + 1)};
}

std::optional<std::string> value_for(const Words& words, const std::string& file) {
  for (const std::string& word : words) {
    if (split(word).file == file) return split(word).value;
  }
  return std::nullopt;
}

std::optional<std::int64_t> integer_in(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Takes 480,640 and 480x640, and (480, 640) or [480, 640] as `stats` prints them.
Shape parse_shape(const std::string& text) {
  std::string_view rest = text;
  if ((rest.starts_with('(') && rest.ends_with(')')) ||
      (rest.starts_with('[') && rest.ends_with(']'))) {
    rest = rest.substr(1, rest.size() - 2);
  }
  Shape shape;
  do {
    const std::size_t end = std::min(rest.find_first_of(",x"), rest.size());
    const auto length = integer_in(rest.substr(0, end));
    if (!length || shape.rank() == max_rank) {
      throw std::runtime_error("--shape: '" + text + "' is not 1 to " + std::to_string(max_rank) +
                               " lengths, such as 480,640 or -1,2");
    }
    shape.push_back(*length);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  } while (!rest.empty());
  return shape;
}

std::int64_t parse_offset(const std::string& text) {
  const auto offset = integer_in(text);
  if (!offset || *offset < 0) {
    throw std::runtime_error("--offset: '" + text + "' is not a number of bytes, such as 128");
  }
  return *offset;
}

/// A file that cannot be read is reported when its turn comes.
bool may_be_raw(const std::string& file, const std::string& /*value*/) try {
  return io::is_raw(file);
} catch (const Error&) {
  return true;
}

/// Whether `--dtype` gives the type of the file's elements, and leaves its header in force. NumPy
/// saves a type of ml_dtypes in a way that says what it is or not, depending on how it was made.
bool takes_type(const std::string& file, const std::string& value) {
  if (io::has_opaque_elements(file)) return true;
  const std::optional<DType> type = find_dtype(value);
  if (!type || (type != DType::bfloat16 && !detail::is_float8(*type))) return false;
  if (io::is_archive(file)) {
    const io::Archive archive(file);
    return std::ranges::count(archive.entries(), *type, &ArrayEntry::dtype) > 0;
  }
  try {
    return io::Reader(file).dtype() == type;
  } catch (const Error&) {
    return false;  // a damaged header states no type
  }
}

bool may_need_dtype(const std::string& file, const std::string& value) try {
  return io::is_raw(file) || takes_type(file, value);
} catch (const Error&) {
  return true;
}

void check_applies(const std::string& option, const Words& words, const Words& files,
                   bool (*applies)(const std::string&, const std::string&) = may_be_raw) {
  std::set<std::string> seen;
  const auto refuse = [&](const std::string& cause) {
    throw std::runtime_error(option + " " + cause);
  };
  for (const std::string& word : words) {
    const std::string file = split(word).file;
    if (!seen.insert(file).second) {
      refuse("is given twice; write FILE=VALUE to give each file its own");
    }
    const auto takes_it = [&](const std::string& each) { return applies(each, split(word).value); };
    if (file.empty() && std::ranges::none_of(files, takes_it)) {
      refuse("is for raw files, and these have headers; write FILE=VALUE to read one as raw");
    }
    if (!file.empty() && std::ranges::count(files, file) == 0) {
      refuse("names '" + file + "', which is not among the files");
    }
  }
}

}  // namespace

Inputs::Inputs(const Words& files, RawOptions options) : options_(std::move(options)) {
  check_applies("--dtype", options_.dtype, files, may_need_dtype);
  check_applies("--shape", options_.shape, files);
  check_applies("--offset", options_.offset, files);
  for (const std::string& word : options_.shape) parse_shape(split(word).value);
  for (const std::string& word : options_.offset) parse_offset(split(word).value);
}

bool Inputs::is_described(const std::string& file) const {
  const auto has_layout = [&](const std::string& name) {
    return value_for(options_.shape, name) || value_for(options_.offset, name);
  };
  if (has_layout(file)) return true;
  if (const auto type = value_for(options_.dtype, file))
    return io::is_raw(file) || !takes_type(file, *type);
  return (has_layout("") || value_for(options_.dtype, "")) && io::is_raw(file);
}

std::optional<DType> Inputs::opaque_type(const std::string& file) const {
  const auto own = value_for(options_.dtype, file);
  return find_dtype(own ? *own : value_for(options_.dtype, "").value_or(""));
}

bool Inputs::is_archive(const std::string& file) const {
  return !is_described(file) && io::is_archive(file);
}

io::Archive Inputs::open_archive(const std::string& file) const {
  return io::Archive(file, opaque_type(file));
}

std::pair<io::Archive, io::Archive> Inputs::open_archives(const std::string& first,
                                                          const std::string& second) const {
  std::array<std::optional<io::Archive>, 2> both;
  detail::parallel_for(
      2, [&](std::ptrdiff_t i) { both.at(i) = open_archive(i == 0 ? first : second); });
  return {*both[0], *both[1]};
}

io::Reader Inputs::open(const std::string& file) const {
  if (!is_described(file)) return io::Reader::open(file, opaque_type(file));

  const auto value = [&](const Words& words) {
    const auto own = value_for(words, file);
    return own ? own : value_for(words, "");
  };
  return io::Reader(file, {.dtype = value(options_.dtype),
                           .shape = parse_shape(value(options_.shape).value_or("-1")),
                           .offset = parse_offset(value(options_.offset).value_or("0"))});
}

}  // namespace lanefold::cli
