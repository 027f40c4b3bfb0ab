// The entry of the module that links the HDF5 library.
#pragma once

#include <filesystem>
#include <functional>

#include "io/contents.hpp"

namespace lanefold::io {

/// How to open a data set that lies in the file as it would in memory, without the library.
using InPlace = std::function<Listing::Open(std::uint64_t offset, SampleType, const Shape&)>;

extern "C" LANEFOLD_API void lanefold_io_hdf5(const std::filesystem::path& path,
                                              const InPlace& in_place, Listing& listing);

}  // namespace lanefold::io
