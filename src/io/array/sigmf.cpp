// SigMF recordings: raw samples, with their layout in a JSON file beside them.
#include "io/array/sigmf.hpp"

#include <algorithm>
#include <cmath>

#include "io/extension.hpp"
#include "io/json.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;

/// The file of the same recording with this extension, in any letter case.
fs::path companion(const fs::path& path, std::string_view extension) {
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

SigmfMetadata metadata_of(const fs::path& path) {
  return with_file(companion(path, sigmf_meta_extension), path, parse_sigmf_metadata);
}

}  // namespace

SigmfMetadata parse_sigmf_metadata(const InputFile& file) try {
  check_json_size(file.size(), "its SigMF metadata");
  const std::string text = file.read();
  JsonWalker("SigMF metadata", [](JsonPath /*path*/, const Json& /*value*/) {}).walk(text);
  const Json root = Json::parse(text);
  const Json& global = root.at("global");
  SigmfMetadata metadata;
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

bool is_sigmf(const fs::path& path) {
  return extension_of(path) == sigmf_meta_extension || extension_of(path) == sigmf_data_extension;
}

Samples sigmf_samples(const fs::path& path) {
  const SigmfMetadata metadata = metadata_of(path);
  const fs::path data = metadata.dataset.empty() ? companion(path, sigmf_data_extension)
                                                 : path.parent_path() / metadata.dataset;
  return with_file(data, path, [&](const InputFile& file) { return metadata.samples_in(file); });
}

std::optional<double> sigmf_rate(const fs::path& path) { return metadata_of(path).rate; }

}  // namespace lanefold::io
