#include "io/array/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <string>
#include <tuple>
#include <utility>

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
    default: return "";  // of a character
  }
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
  if (code.starts_with('O')) skip("it holds Python objects, whose pickle is not read");
  const std::string reason = "the .npy element type " + in_quotes(description) + " is not read";
  if (code.find_first_of("USVMm") == 0) skip(reason + "; it is not numeric");
  leave_unread(reason + "; save bool, integers, floats of up to 64 bits or complex numbers");
}

/// A record of a real and an imaginary part, which is how NumPy holds integer pairs.
std::pair<DType, ByteOrder> record_type(Literal& literal) {
  std::string names;
  std::set<std::string_view> descriptions;
  literal.items("]", [&] {
    literal.expect("(");
    if (literal.take("(")) skip("a .npy record with titles is not read");
    names += std::string(literal.string()) + " ";
    literal.expect(",");
    if (literal.take("[")) skip("a .npy record with records as fields is not read");
    descriptions.insert(literal.string());
    if (!literal.take(")")) skip("a .npy record with arrays as fields is not read");
  });
  const std::set<std::string_view> pair_names{"re im ", "real imag ", "r i ", "i q ", "I Q "};
  if (pair_names.contains(names) && descriptions.size() == 1) {
    const auto [part, order] = plain_type(*descriptions.begin(), {});
    const DType pair = detail::pair_of(part);
    if (detail::part_of(pair) == part) return {pair, order};
  }
  skip("a .npy record is read only if it is a complex number, with like fields 're' and 'im'");
}

Shape parse_shape(Literal& literal) {
  Shape shape;
  literal.expect("(");
  literal.items(")", [&] {
    if (shape.rank() == max_rank)
      leave_unread("has more than " + std::to_string(max_rank) + " axes");
    shape.push_back(literal.length());
  });
  return shape;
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
    keys.insert(key);
    literal.expect(":");
    if (key == "descr") {
      std::tie(header.type, header.order) =
          literal.take("[") ? record_type(literal) : plain_type(literal.string(), opaque);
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
