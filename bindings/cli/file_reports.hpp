// The reports of whole files, which are read once and a block at a time.
#pragma once

#include <vector>

#include "channels.hpp"
#include "lanefold/io.hpp"
#include "lanefold/reports.hpp"
#include "mismatches.hpp"
#include "record.hpp"

namespace lanefold::cli {

/// Each list is of the whole, and then of each channel.
struct FileDescription {
  std::vector<Description> reports;  ///< as in `FileComparison`
  std::vector<Record> fields;
};

/// With `exactly`, the fields whose statistics take `exact` are given it.
FileDescription describe_file(const io::Reader& file, const Channels& channels, bool exactly,
                              const Device& device);

struct FileComparison {
  Comparison report;  ///< its indices are in the order of reading; those of `fields` are row-major
  Record fields;
  std::vector<Mismatch> worst;  ///< a few, by falling error and then by index
};

/// The shapes must be equal.
FileComparison compare_files(const io::Reader& want, const io::Reader& got, double atol,
                             double rtol, const Device& device);

}  // namespace lanefold::cli
