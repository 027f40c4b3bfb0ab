#include "io/array/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "io/contents.hpp"
#include "io/output_file.hpp"

namespace lanefold::io {
namespace {

[[noreturn]] void refuse_header(const std::string& cause) {
  refuse("damaged .npy header: " + cause);
}

/// A cursor over the Python literal that is the header.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse_header("expected " + std::string(token));
  }

  /// Calls `item` for each of the items, separated by commas, that come before `closer`.
  template <class Item>
  void items(std::string_view closer, const Item& item) {
    while (!take(closer)) {
      item();
      if (!take(",")) return expect(closer);
    }
  }

  std::string_view string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) refuse_header("expected a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  bool boolean() {
    if (take("True")) return true;
    if (!take("False")) refuse_header("expected True or False");
    return false;
  }

  std::int64_t length() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < 0) refuse_header("a length is not from 0 to 2^63 - 1");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2 marks its long integers.
    return value;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string_view rest_;
};

/// This is how ml_dtypes, and so JAX, saves bfloat16. Two opaque bytes are "|V2".
constexpr std::string_view bfloat16_description = "<V2";
constexpr const char* pickle_reason = "it holds Python objects, whose pickle is not read";

/// NumPy's code for a type, such as "f4"; empty if it has none.
std::string numpy_code(DType type) {
  using detail::TypeKind;
  const std::string size = std::to_string(itemsize(type));
  switch (detail::kind(type)) {
    case TypeKind::boolean: return "b" + size;
    case TypeKind::signed_integer: return "i" + size;
    case TypeKind::unsigned_integer: return "u" + size;
    case TypeKind::real:
      return type == DType::bfloat16 || type == DType::float8_e4m3fn ? "" : "f" + size;
    case TypeKind::complex: return "c" + size;
    case TypeKind::integer_pair:
    case TypeKind::internal: break;
  }
  return "";
}

/// The type and byte order that a description such as "<f4" stands for.
std::pair<DType, ByteOrder> plain_type(std::string_view description, std::optional<DType> opaque) {
  if (description == bfloat16_description) return {DType::bfloat16, ByteOrder::little};
  const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const DType type : all_dtypes) {
    if (!code.empty() && numpy_code(type) == code) {
      return {type, description.starts_with('>') ? ByteOrder::big : ByteOrder::little};
    }
  }
  if (code == "V1" || code == "V2") {
    if (opaque && std::to_string(itemsize(*opaque)) == code.substr(1))
      return {*opaque, ByteOrder::little};
    std::string reason(opaque_reason);
    reason.append(" (").append(in_quotes(description)).append("), which is how NumPy saves ");
    reason.append(code == "V2" ? "bfloat16" : "float8_e4m3fn and float8_e5m2");
    if (opaque) leave_unread(reason.append(", and ").append(name(*opaque)) + " has another size");
    leave_unread(reason + "; give their dtype");
  }
  if (code.starts_with('O')) skip(pickle_reason);
  const std::string reason = "the .npy element type " + in_quotes(description) + " is not read";
  if (code.find_first_of("USVMm") == 0) skip(reason + "; it is not numeric");
  leave_unread(reason + "; save bool, integers, floats of up to 64 bits or complex numbers");
}

Shape parse_shape(Literal& literal) {
  Shape shape;
  literal.expect("(");
  literal.items(")", [&] {
    if (shape.rank() == max_rank) leave_unread(too_many_axes());
    shape.push_back(literal.length());
  });
  return shape;
}

/// Of a description such as "<f4", "<U5" or "<M8[s]".
std::size_t size_of(std::string_view description) {
  if (description.starts_with("|O")) skip(pickle_reason);
  const std::size_t digits = std::min(description.find_first_of("0123456789"), description.size());
  std::int32_t count = 0;
  if (std::from_chars(description.begin() + digits, description.end(), count).ec != std::errc{})
    refuse_header("the type " + in_quotes(description) + " has no size");
  return static_cast<std::size_t>(count) *
         (description.starts_with("<U") || description.starts_with(">U") ? 4 : 1);
}

/// Adds the fields in the list that has just been opened.
void parse_fields(Literal& literal, NpyHeader& header, const std::string& prefix) {
  constexpr std::size_t longest_prefix = 256;        // this bounds the nesting too
  constexpr std::size_t largest_record = INT32_MAX;  // as in NumPy
  if (prefix.size() > longest_prefix) leave_unread("the names of its nested records are too long");
  literal.items("]", [&] {
    literal.expect("(");
    if (literal.take("(")) leave_unread("a .npy record with titles is not read");
    const std::string_view own = literal.string();
    literal.expect(",");
    const std::string name = prefix + std::string(own);
    if (literal.take("[")) {
      parse_fields(literal, header, name + ".");
      if (!literal.take(")")) leave_unread("a .npy record with arrays of records is not read");
      return;
    }
    const std::string_view description = literal.string();
    const Shape shape = literal.take(",") ? parse_shape(literal) : Shape();
    literal.expect(")");
    // Padding has no name.
    if (!own.empty())
      header.fields.push_back(
          {name, std::string(description), header.record_bytes, shape.rank() > 0});
    const std::size_t count = data_bytes(DType::uint8, shape);
    header.record_bytes += std::min(count, largest_record) * size_of(description);
    if (count > largest_record || header.record_bytes > largest_record)
      refuse_header("its record is too large");
  });
}

/// A record of a real and an imaginary part is how NumPy holds integer pairs.
void parse_record(Literal& literal, NpyHeader& header) {
  parse_fields(literal, header, "");
  if (header.fields.empty()) skip("its records have no fields");
  if (header.fields.size() != 2) return;
  const NpyField& re = header.fields[0];
  const NpyField& im = header.fields[1];
  if (!are_parts_of_complex(re.name, im.name) || re.description != im.description || re.is_array ||
      im.is_array || header.record_bytes != 2 * size_of(re.description))
    return;
  const auto [part, order] = plain_type(re.description, {});
  if (detail::part_of(detail::pair_of(part)) != part) return;
  header.type = detail::pair_of(part);
  header.order = order;
  header.fields.clear();
}

/// The Python literal that describes `type`.
std::string type_literal(DType type) {
  if (type == DType::bfloat16) return "'" + std::string(bfloat16_description) + "'";
  if (detail::is_float8(type)) return "'|V1'";
  if (detail::kind(type) == detail::TypeKind::integer_pair) {
    const std::string part = "'<" + numpy_code(detail::part_of(type)) + "'";
    return "[('re', " + part + "), ('im', " + part + ")]";
  }
  return (itemsize(type) == 1 ? "'|" : "'<") + numpy_code(type) + "'";
}

}  // namespace

Samples NpyHeader::samples_in(const InputFile& file) const {
  if (!fields.empty())
    skip("a .npy record is read only if it is a complex number, with like fields 're' and 'im'");
  return {file, data_offset, {type, order}, shape, fortran_order};
}

Samples NpyHeader::field_in(const InputFile& file, const NpyField& field,
                            std::optional<DType> opaque) const {
  const auto [stored, its_order] = plain_type(field.description, opaque);
  if (field.is_array) leave_unread("a field that is an array is not read");
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(data_bytes(DType::uint8, shape), record_bytes, &bytes) ||
      bytes > INT64_MAX)
    refuse("the shape " + to_string(shape) + " is too large for any array");
  require_data(bytes, file.size() - std::min<std::uint64_t>(data_offset, file.size()));
  return {file,
          data_offset + (bytes > 0 ? field.offset : 0),
          {.stored = stored, .order = its_order, .pitch = record_bytes},
          shape,
          fortran_order};
}

std::string format_npy_header(DType type, const Shape& shape) {
  constexpr std::size_t before_text = 10;
  constexpr std::size_t alignment = 64;
  std::string text = "{'descr': " + type_literal(type) +
                     ", 'fortran_order': False, 'shape': " + to_string(shape) + ", }";
  text.append(alignment - 1 - (before_text + text.size()) % alignment, ' ');
  text += '\n';
  return std::string("\x93NUMPY\1") + '\0' + little_endian(text.size(), 2) + text;
}

NpyHeader parse_npy_header(const InputFile& file, std::optional<DType> opaque) {
  constexpr std::size_t version_at = 6;
  constexpr std::size_t length_at = 8;
  constexpr std::size_t longest_text = 1 << 24;
  const std::string start = file.read(0, length_at + 4);
  if (!npy_signature.starts_with(std::string_view(start).substr(0, npy_signature.size())))
    refuse("it does not start as a .npy file does");
  const std::uint64_t version = header_field(start, version_at, 1);
  if (version < 1 || version > 3) refuse("unknown .npy version " + std::to_string(version));
  const std::size_t length_width = version == 1 ? 2 : 4;
  const std::size_t length = header_field(start, length_at, length_width);

  NpyHeader header;
  header.data_offset = length_at + length_width + length;
  if (length > longest_text && length < file.size())
    refuse("its header is over the limit of 16 MiB");
  // What has been read is not read again, since a packed file would have to start anew.
  std::string text = start.substr(length_at + length_width, length);
  text += file.read(start.size(), std::min(length, longest_text) - text.size());
  require_header(text, length);

  Literal literal(text);
  std::set<std::string_view> keys;
  literal.expect("{");
  literal.items("}", [&] {
    const std::string_view key = literal.string();
    if (!keys.insert(key).second) refuse_header("a key is given twice");
    literal.expect(":");
    if (key == "descr" && literal.take("[")) {
      parse_record(literal, header);
    } else if (key == "descr") {
      std::tie(header.type, header.order) = plain_type(literal.string(), opaque);
    } else if (key == "fortran_order") {
      header.fortran_order = literal.boolean();
    } else if (key == "shape") {
      header.shape = parse_shape(literal);
    } else {
      refuse_header("an unknown key");
    }
  });
  if (keys.size() != 3) refuse_header("it needs 'descr', 'fortran_order' and 'shape'");
  return header;
}

}  // namespace lanefold::io
