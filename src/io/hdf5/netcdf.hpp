// What NetCDF-4 adds to HDF5: fill values, packed numbers, and dimensions that are not variables.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/library.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io::hdf5 {

bool is_netcdf(const Id& file, const std::filesystem::path& path);

/// Whether the data set only stands for a dimension, and has no values.
bool is_bare_dimension(const Id& dataset);

/// The variable's name, from that of its data set within its group.
std::string variable_name(const std::string& link);

/// A variable has the whole length of an unlimited dimension, even if less of it has been written.
class Dimensions {
 public:
  Shape full_shape(const Id& dataset, Shape stored);

 private:
  std::map<hobj_ref_t, std::int64_t> lengths_;
};

/// How a variable's stored numbers become its values.
class Decoding {
 public:
  Decoding(const Id& dataset, DType stored);

  /// Whether the values can differ from what is stored.
  [[nodiscard]] bool changes_values() const { return changes_values_; }
  [[nodiscard]] DType dtype() const { return result_; }
  [[nodiscard]] AnyArray apply(const AnyArray& stored) const;

 private:
  DType meant_;  ///< the stored type, or the unsigned one that it stands for
  DType result_;
  std::vector<AnyExpr> fills_;
  std::optional<double> scale_;
  std::optional<double> offset_;
  bool changes_values_ = false;
};

}  // namespace lanefold::io::hdf5
