// SigMF recordings: raw samples, with their layout in a JSON file beside them.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/array/raw.hpp"
#include "io/extension.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

const std::string meta_extension = ".sigmf-meta";
const std::string data_extension = ".sigmf-data";

/// The file of the same recording with this extension, in any letter case.
fs::path companion(const fs::path& path, const std::string& extension) {
  if (extension_of(path) == extension) return path;
  fs::path usual = fs::path(path).replace_extension(extension);
  if (fs::exists(usual)) return usual;
  for (const auto& entry : fs::directory_iterator(fs::absolute(path).parent_path())) {
    const fs::path& other = entry.path();
    if (other.stem() == path.stem() && extension_of(other) == extension) return other;
  }
  return usual;
}

/// Returns `use(file)`. Its failures name `path` too, unless the user `named` that very file.
template <class Use>
auto with_file(const fs::path& path, const fs::path& named, const Use& use) {
  const auto work = [&] { return use(InputFile(path)); };
  return path == named ? work() : naming(path.filename(), work);
}

/// A field that counts something.
std::int64_t count_in(const Json& object, const std::string& key, std::int64_t fallback) {
  if (!object.contains(key)) return fallback;
  const Json& field = object[key];
  // Some programs write every number as a float.
  const double count = field.is_number() ? field.get<double>() : -1;
  if (count < 0 || count > 0x1p53 || count != std::trunc(count)) {
    refuse("damaged SigMF metadata: " + key + " is not a whole number of 0 or more");
  }
  return static_cast<std::int64_t>(count);
}

struct Metadata {
  RawLayout layout;
  std::int64_t trailing_bytes = 0;
  /// The name of the samples' file, if it is not the usual one.
  fs::path dataset;
  std::optional<double> rate;
};

Metadata parse_metadata(const InputFile& file) try {
  const Json root = Json::parse(file.read());
  const Json& global = root.at("global");
  Metadata metadata;
  metadata.layout.dtype = global.at("core:datatype").get<std::string>();
  metadata.layout.shape = recording_shape(-1, count_in(global, "core:num_channels", 1));
  metadata.trailing_bytes = count_in(global, "core:trailing_bytes", 0);
  metadata.dataset = global.value("core:dataset", "");
  if (metadata.dataset.has_parent_path()) refuse("core:dataset must name a file beside this one");
  if (const auto rate = global.find("core:sample_rate");
      rate != global.end() && rate->is_number()) {
    metadata.rate = rate->get<double>();
  }
  if (!root.contains("captures")) return metadata;
  for (const Json& capture : root["captures"]) {
    const std::int64_t header = count_in(capture, "core:header_bytes", 0);
    if (header > 0 && count_in(capture, "core:sample_start", 0) > 0) {
      refuse("a SigMF recording with headers between its captures is not read");
    }
    metadata.layout.offset = std::max(metadata.layout.offset, header);
  }
  return metadata;
} catch (const Json::exception& error) {
  refuse(std::string("damaged SigMF metadata: ") + error.what());
}

Metadata metadata_of(const fs::path& path) {
  return with_file(companion(path, meta_extension), path, parse_metadata);
}

}  // namespace

bool is_sigmf(const fs::path& path) {
  return extension_of(path) == meta_extension || extension_of(path) == data_extension;
}

Samples sigmf_samples(const fs::path& path) {
  const Metadata metadata = metadata_of(path);
  const fs::path data = metadata.dataset.empty() ? companion(path, data_extension)
                                                 : path.parent_path() / metadata.dataset;
  return with_file(data, path, [&](const InputFile& file) {
    return raw_samples(file, metadata.layout, metadata.trailing_bytes);
  });
}

std::optional<double> sigmf_rate(const fs::path& path) { return metadata_of(path).rate; }

}  // namespace lanefold::io
