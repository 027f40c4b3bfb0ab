#include "io/hdf5/netcdf.hpp"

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
  for (hssize_t i = 0; i < count; ++i) each.push_back(all.select(0, i));
  return each;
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
