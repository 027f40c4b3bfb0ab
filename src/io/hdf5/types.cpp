#include "io/hdf5/types.hpp"

#include <algorithm>
#include <array>

#include "io/archive/archives.hpp"

namespace lanefold::io::hdf5 {
namespace {

std::string member_name(const Id& type, unsigned index) {
  const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(type, index),
                                                             H5free_memory);
  return name ? name.get() : "";
}

ElementType integer_type(const Id& stored) {
  if (H5Tget_precision(stored) > 64) leave_unread("its integers have more than 64 bits");
  // This is the narrowest type with as many bits as are in use.
  const Id native(H5Tget_native_type(stored, H5T_DIR_ASCEND));
  const bool has_sign = H5Tget_class(native) == H5T_INTEGER && H5Tget_sign(native) == H5T_SGN_2;
  return {detail::integer_of(has_sign, H5Tget_size(native)), native};
}

ElementType float_type(const Id& stored) {
  struct Layout {
    DType type;
    std::size_t exponent_bits;
  };
  constexpr std::array layouts{Layout{DType::float16, 5}, Layout{DType::bfloat16, 8},
                               Layout{DType::float32, 8}, Layout{DType::float64, 11}};
  const Id little(H5Tcopy(stored));
  checked(H5Tset_order(little, H5T_ORDER_LE));
  for (const auto [type, exponent_bits] : layouts) {
    // The library has names for only some of these, so each is made from its fields.
    const std::size_t bits = 8 * itemsize(type);
    const std::size_t fraction = bits - 1 - exponent_bits;
    const Id own(H5Tcopy(H5T_IEEE_F64LE));
    checked(H5Tset_fields(own, bits - 1, fraction, exponent_bits, 0, fraction));
    checked(H5Tset_size(own, itemsize(type)));
    checked(H5Tset_ebias(own, (std::size_t{1} << (exponent_bits - 1)) - 1));
    if (checked(H5Tequal(own, little)) > 0) return {type, own};
  }
  leave_unread("its floats of " + std::to_string(H5Tget_precision(stored)) +
               " bits are not float16, bfloat16, float32 or float64");
}

/// Its values. h5py stores bool as an enumeration.
ElementType enumeration_type(const Id& stored) {
  DType type = integer_type(Id(H5Tget_super(stored))).dtype;
  if (itemsize(type) == 1 && H5Tget_nmembers(stored) == 2 && member_name(stored, 0) == "FALSE" &&
      member_name(stored, 1) == "TRUE")
    type = DType::bool_;
  const Id native(H5Tget_native_type(stored, H5T_DIR_ASCEND));
  if (H5Tget_size(native) != itemsize(type)) leave_unread("its enumeration is not of integers");
  return {type, native};
}

/// A record of two like numbers is how h5py, NetCDF and MATLAB store a complex one.
bool is_complex(const Id& record) {
  if (H5Tget_nmembers(record) != 2 ||
      !are_parts_of_complex(member_name(record, 0), member_name(record, 1)))
    return false;
  const H5T_class_t kind = H5Tget_member_class(record, 0);
  return (kind == H5T_INTEGER || kind == H5T_FLOAT) &&
         H5Tequal(Id(H5Tget_member_type(record, 0)), Id(H5Tget_member_type(record, 1))) > 0;
}

ElementType complex_type(const Id& stored) {
  const auto [part, in_memory] = element_type(Id(H5Tget_member_type(stored, 0)));
  const DType pair = detail::pair_of(part);
  if (detail::part_of(pair) != part) leave_unread("lanefold has no complex type with its parts");
  const Id record(H5Tcreate(H5T_COMPOUND, itemsize(pair)));
  for (const unsigned i : {0, 1})
    checked(H5Tinsert(record, member_name(stored, i).c_str(), i * itemsize(part), in_memory));
  return {pair, record};
}

void add_fields(std::vector<Field>& fields, const Id& stored, std::vector<std::string>& path) {
  if (checked(H5Tget_class(stored)) != H5T_COMPOUND || is_complex(stored))
    return fields.push_back({path, stored});
  if (std::ssize(path) == deepest_nesting) leave_unread("its records are nested too deeply");
  for (int i = 0; i < checked(H5Tget_nmembers(stored)); ++i) {
    path.push_back(member_name(stored, i));
    add_fields(fields, Id(H5Tget_member_type(stored, i)), path);
    path.pop_back();
  }
}

}  // namespace

ElementType element_type(const Id& stored) {
  const H5T_class_t kind = checked(H5Tget_class(stored));
  if (kind == H5T_INTEGER || kind == H5T_BITFIELD) return integer_type(stored);
  if (kind == H5T_FLOAT) return float_type(stored);
  if (kind == H5T_ENUM) return enumeration_type(stored);
  if (kind == H5T_COMPOUND && is_complex(stored)) return complex_type(stored);
  if (kind == H5T_STRING) skip("it holds text");
  if (kind == H5T_REFERENCE) skip("it holds references");
  if (kind == H5T_OPAQUE && H5Tget_size(stored) <= 2)
    leave_unread("its elements are opaque, which is how h5py saves bfloat16 and float8");
  if (kind == H5T_OPAQUE || kind == H5T_TIME) skip("its elements are not numbers");
  if (kind == H5T_VLEN || kind == H5T_ARRAY) {
    const H5T_class_t inner = H5Tget_class(Id(H5Tget_super(stored)));
    if (inner == H5T_STRING || inner == H5T_REFERENCE) skip("it holds lists of text or references");
    leave_unread("each of its elements is a list, which is not read");
  }
  leave_unread("its elements are of a class that is not read");
}

std::vector<Field> fields_of(const Id& stored) {
  std::vector<Field> fields;
  std::vector<std::string> path;
  add_fields(fields, stored, path);
  return fields;
}

ElementType Field::type() const {
  ElementType type = element_type(stored);
  // The library takes from a record the fields whose names the type in memory has.
  for (std::size_t level = path.size(); level-- > 0;) {
    const Id record(H5Tcreate(H5T_COMPOUND, itemsize(type.dtype)));
    checked(H5Tinsert(record, path[level].c_str(), 0, type.in_memory));
    type.in_memory = record;
  }
  return type;
}

}  // namespace lanefold::io::hdf5
