#include "io/hdf5/netcdf.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "io/extension.hpp"
#include "io/hdf5/types.hpp"
#include "lanefold/elementwise.hpp"
#include "lanefold/statistics.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io::hdf5 {
namespace {

constexpr hssize_t most_values = 64;

bool has_attribute(const Id& object, const char* name) {
  return checked(H5Aexists(object, name)) > 0;
}

/// Empty unless the attribute is one string.
std::string text_attribute(const Id& object, const char* name) {
  if (!has_attribute(object, name)) return "";
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING ||
      H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) != 1)
    return "";
  if (H5Tis_variable_str(type) > 0) {
    char* text = nullptr;
    checked(H5Aread(attribute, type, &text));
    const std::unique_ptr<char, decltype(&H5free_memory)> owned(text, H5free_memory);
    return text != nullptr ? text : "";
  }
  std::string text(H5Tget_size(type), '\0');
  checked(H5Aread(attribute, type, text.data()));
  return text.substr(0, text.find('\0'));
}

/// Each value as a scalar of the attribute's own type; none if there is no such attribute.
std::vector<AnyArray> numbers_in(const Id& object, const char* name) {
  if (!has_attribute(object, name)) return {};
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Id stored(H5Aget_type(attribute));
  const hssize_t count = checked(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))));
  if (count == 0) return {};
  const H5T_class_t kind = H5Tget_class(stored);
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || count > most_values)
    leave_unread(std::string("its ") + name + " is not a number");
  const ElementType type = element_type(stored);
  const AnyArray all(Device(), type.dtype, Shape(count));
  checked(H5Aread(attribute, type.in_memory, all.data()));
  std::vector<AnyArray> each;
  each.reserve(count);
  for (hssize_t i = 0; i < count; ++i) each.push_back(all.select(0, i));
  return each;
}

template <class T>
std::vector<T> values_in(const Id& object, const char* name, const Id& type) {
  if (!has_attribute(object, name)) return {};
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  std::vector<T> values(checked(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute)))));
  if (!values.empty()) checked(H5Aread(attribute, type, values.data()));
  return values;
}

Id referred_to(const Id& neighbour, hobj_ref_t reference) {
  return Id(H5Rdereference2(neighbour, H5P_DEFAULT, H5R_OBJECT, &reference));
}

/// 0 if it has no such axis. The extent of a virtual data set would be sought in other files.
std::int64_t extent_of(const Id& dataset, unsigned axis) {
  if (H5Pget_layout(Id(H5Dget_create_plist(dataset))) == H5D_VIRTUAL) return 0;
  std::array<hsize_t, H5S_MAX_RANK> lengths{};
  checked(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), lengths.data(), nullptr));
  return axis < lengths.size() ? std::min<hsize_t>(lengths.at(axis), INT64_MAX) : 0;
}

/// Of an unlimited dimension: the most that any of its variables has.
std::int64_t length_of(const Id& dimension) {
  struct User {
    hobj_ref_t dataset;
    unsigned dimension;
  };
  const Id type(H5Tcreate(H5T_COMPOUND, sizeof(User)));
  checked(H5Tinsert(type, "dataset", offsetof(User, dataset), H5T_STD_REF_OBJ));
  checked(H5Tinsert(type, "dimension", offsetof(User, dimension), H5T_NATIVE_UINT));
  std::int64_t length = is_bare_dimension(dimension) ? 0 : extent_of(dimension, 0);
  for (const User& user : values_in<User>(dimension, "REFERENCE_LIST", type))
    length = std::max(length, extent_of(referred_to(dimension, user.dataset), user.dimension));
  return length;
}

/// What NetCDF puts where nothing was written, unless the variable says otherwise. Bytes have too
/// few values to spare one.
std::optional<Number> default_fill(DType type) {
  constexpr double for_floats = 9.9692099683868690e+36;
  const std::map<DType, Number> fills{
      {DType::int16, -32767},       {DType::uint16, 65535},        {DType::int32, -2147483647},
      {DType::uint32, 4294967295U}, {DType::int64, INT64_MIN + 2}, {DType::uint64, UINT64_MAX - 1},
      {DType::float32, for_floats}, {DType::float64, for_floats}};
  const auto found = fills.find(type);
  return found == fills.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

bool is_netcdf(const Id& file, const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return has_attribute(file, "_NCProperties") || has_attribute(file, "_nc3_strict") ||
         extension == ".nc" || extension == ".nc4" || extension == ".cdf";
}

bool is_bare_dimension(const Id& dataset) {
  return text_attribute(dataset, "NAME").starts_with("This is a netCDF dimension but not");
}

std::string variable_name(const std::string& link) {
  constexpr std::string_view prefix = "_nc4_non_coord_";
  return link.starts_with(prefix) ? link.substr(prefix.size()) : link;
}

Shape Dimensions::full_shape(const Id& dataset, Shape stored) {
  std::array<hsize_t, max_rank> limits{};
  checked(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), nullptr, limits.data()));
  if (std::ranges::count(limits, H5S_UNLIMITED) == 0) return stored;
  // A coordinate variable is its own dimension.
  if (!has_attribute(dataset, "DIMENSION_LIST")) {
    if (limits[0] == H5S_UNLIMITED) stored[0] = length_of(dataset);
    return stored;
  }
  const Id type(H5Tvlen_create(H5T_STD_REF_OBJ));
  const std::vector<hvl_t> lists = values_in<hvl_t>(dataset, "DIMENSION_LIST", type);
  std::vector<std::optional<hobj_ref_t>> dimensions;
  for (const hvl_t& list : lists) {
    dimensions.push_back(list.len > 0 ? std::optional(*static_cast<hobj_ref_t*>(list.p))
                                      : std::nullopt);
    H5free_memory(list.p);
  }
  for (int axis = 0; axis < std::min<int>(stored.rank(), std::ssize(dimensions)); ++axis) {
    if (limits.at(axis) != H5S_UNLIMITED || !dimensions[axis]) continue;
    const auto [known, is_new] = lengths_.try_emplace(*dimensions[axis]);
    if (is_new) known->second = length_of(referred_to(dataset, known->first));
    stored[axis] = std::max(stored[axis], known->second);
  }
  return stored;
}

Decoding::Decoding(const Id& dataset, DType stored) : meant_(stored), result_(stored) {
  if (detail::is_pair(stored) || stored == DType::bool_) return;
  const std::string is_unsigned = text_attribute(dataset, "_Unsigned");
  if (detail::is_signed(stored) && (is_unsigned == "true" || is_unsigned == "True"))
    result_ = meant_ = detail::integer_of(false, itemsize(stored));

  DType real = promote(meant_, DType::float32);
  for (const auto& [name, value] : {std::pair{"scale_factor", &scale_}, {"add_offset", &offset_}}) {
    const std::vector<AnyArray> given = numbers_in(dataset, name);
    if (given.empty()) continue;
    if (given.size() > 1) leave_unread(std::string("its ") + name + " is not one number");
    *value = given.front().item().as<double>();
    real = promote(real, given.front().dtype());
  }

  const std::vector<AnyArray> stated = numbers_in(dataset, "_FillValue");
  std::vector<AnyArray> fills = numbers_in(dataset, "missing_value");
  fills.insert(fills.end(), stated.begin(), stated.end());
  const bool gives_floats = detail::is_float(stored) || scale_ || offset_ || !fills.empty();
  for (const AnyArray& fill : fills) {
    if (std::isnan(fill.item().as<double>())) continue;
    // A float64 missing_value of a float32 variable means the nearest float32.
    const bool converts = detail::is_float(stored) || fill.dtype() == stored;
    fills_.push_back(converts ? cast(fill, meant_) : AnyExpr(fill));
  }
  if (const auto usual = default_fill(stored); usual && gives_floats && stated.empty())
    fills_.push_back(cast(AnyExpr(*usual, stored), meant_));
  if (gives_floats && (!detail::is_float(stored) || scale_ || offset_)) result_ = real;
  changes_values_ = result_ != stored || !fills_.empty() || scale_ || offset_;
}

AnyArray Decoding::apply(const AnyArray& stored) const {
  const AnyExpr meant = cast(stored, meant_);
  AnyExpr value = cast(meant, result_);
  if (!scale_ && !offset_ && detail::is_integral(meant_) && result_ != meant_ &&
      itemsize(meant_) == 8) {
    AnyExpr rounds = value != meant;
    for (const AnyExpr& fill : fills_) rounds = logical_and(rounds, meant != fill);
    if (read(any(rounds)).item().as<bool>())
      refuse("its fill values make it float64, which would round some of its integers");
  }
  if (scale_) value = value * *scale_;
  if (offset_) value = value + *offset_;
  for (const AnyExpr& fill : fills_) value = where(meant == fill, NAN, value);
  return eval(value);
}

}  // namespace lanefold::io::hdf5
