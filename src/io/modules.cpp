// Readers that are loaded at their first use. GraphicsMagick and HDF5 bring about eighty libraries,
// which take longer to load than a small model takes to compare.
#include <dlfcn.h>

#include <filesystem>

#include "io/archive/archives.hpp"
#include "io/hdf5/module.hpp"
#include "io/image/image.hpp"

namespace lanefold::io {
namespace {

/// Found at once, since the program may change its working folder later.
const std::filesystem::path own_folder = [] {
  Dl_info library{};
  dladdr(&own_folder, &library);
  std::error_code ignored;
  return std::filesystem::absolute(library.dli_fname, ignored).parent_path();
}();

/// The function `lanefold_io_<name>` of the module with that name, which lies beside this library.
/// `option` is the CMake option that builds it.
template <class Function>
Function* entry_of(const std::string& name, const std::string& formats, const std::string& option) {
  const std::string symbol = "lanefold_io_" + name;
  const std::filesystem::path path = own_folder / (symbol + ".so");
  if (!exists(path)) refuse("this build reads no " + formats + "; build it with " + option);
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module != nullptr ? dlsym(module, symbol.c_str()) : nullptr;
  if (entry == nullptr) refuse("the reader of " + formats + " did not load: " + dlerror());
  return reinterpret_cast<Function*>(entry);
}

}  // namespace

AnyArray decode_image(std::string_view bytes, const ImageLayout& layout) {
  require_pixel_limit(layout.width, layout.height);
  static auto* const decode =
      entry_of<decltype(lanefold_io_images)>("images", "images", "LANEFOLD_IMAGES");
  std::optional<AnyArray> pixels;
  decode(bytes, layout, pixels);
  return *pixels;
}

Listing list_hdf5(const std::filesystem::path& path) {
  static auto* const list =
      entry_of<decltype(lanefold_io_hdf5)>("hdf5", "HDF5 or NetCDF-4", "LANEFOLD_HDF5");
  const InputFile file(path);
  Listing listing;
  list(
      path,
      [&](std::uint64_t offset, SampleType type, const Shape& shape) {
        return [samples = Samples(file, std::min(offset, file.size()), type, shape)] {
          return samples;
        };
      },
      listing);
  return listing;
}

}  // namespace lanefold::io
