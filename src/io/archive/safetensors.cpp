// safetensors: the length of a JSON header, that header, and then the tensors with no gaps. A large
// checkpoint has several such files, the shards, and an index that says where each tensor is.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "io/archive/archives.hpp"
#include "io/json.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t length_bytes = 8;

std::optional<DType> find_type(std::string_view code) {
  static const std::map<std::string_view, DType> types{
      {"BOOL", DType::bool_},         {"U8", DType::uint8},      {"I8", DType::int8},
      {"U16", DType::uint16},         {"I16", DType::int16},     {"U32", DType::uint32},
      {"I32", DType::int32},          {"U64", DType::uint64},    {"I64", DType::int64},
      {"F16", DType::float16},        {"BF16", DType::bfloat16}, {"F32", DType::float32},
      {"F64", DType::float64},        {"C64", DType::complex64}, {"F8_E4M3", DType::float8_e4m3fn},
      {"F8_E5M2", DType::float8_e5m2}};
  const auto found = types.find(code);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

/// A tensor as the header describes it.
struct Tensor {
  [[noreturn]] void refuse_for(const std::string& cause) const {
    refuse("array " + in_quotes(name) + ": " + cause);
  }

  /// Takes a value within the tensor's object. Fields that the format may gain are ignored.
  void take(JsonPath path, const Json& value) {
    const std::string& field = path[0];
    if (field == "dtype") {
      if (!value.is_string() || !code.empty()) refuse_for("its dtype is not one string");
      code = value;
    }
    if (field != "shape" && field != "data_offsets") return;
    Numbers& numbers = field == "shape" ? shape : offsets;
    if (path.size() == 1 && value.is_array() && !std::exchange(numbers.is_given, true)) return;
    if (path.size() != 2 || !value.is_number_unsigned() || value.get<std::uint64_t>() > INT64_MAX)
      refuse_for("its " + field + " is not one list of whole numbers");
    if (numbers.count++ < max_rank) numbers.first.push_back(value.get<std::int64_t>());
  }

  [[nodiscard]] std::uint64_t begin() const { return offsets.first[0]; }
  [[nodiscard]] std::uint64_t end() const { return offsets.first[1]; }

  struct Numbers {
    bool is_given = false;
    int count = 0;
    Dims first{};
  };
  std::string name;
  std::string code{};
  Numbers shape{};
  Numbers offsets{};
};

std::vector<Tensor> parse_header(std::string_view text) {
  std::vector<Tensor> tensors;
  const auto visit = [&](JsonPath path, const Json& value) {
    if (path.empty() && !value.is_object()) refuse("damaged safetensors header: it is no object");
    if (path.empty() || path[0] == "__metadata__") return;
    if (path.size() > 1) return tensors.back().take(path.subspan(1), value);
    tensors.push_back({path[0]});
    if (!value.is_object()) tensors.back().refuse_for("its description is not an object");
  };
  JsonWalker("safetensors header", visit).walk(text);
  return tensors;
}

void check_extent(const Tensor& tensor) {
  if (tensor.code.empty() || !tensor.shape.is_given || tensor.offsets.count != 2)
    tensor.refuse_for("it needs a dtype, a shape and two data_offsets");
  if (tensor.begin() > tensor.end()) tensor.refuse_for("its data_offsets are in the wrong order");
  const std::optional<DType> type = find_type(tensor.code);
  if (!type || tensor.shape.count > max_rank) return;
  std::size_t needed = 0;
  try {
    needed = data_bytes(*type, tensor.shape.first);
  } catch (const Error& error) {
    tensor.refuse_for(error.what());
  }
  if (needed == tensor.end() - tensor.begin()) return;
  tensor.refuse_for(tensor.code + " of shape " + to_string(tensor.shape.first) + " takes " +
                    std::to_string(needed) + " bytes, but its data_offsets span " +
                    std::to_string(tensor.end() - tensor.begin()));
}

/// Each byte of the data must belong to just one tensor.
void check_cover(const std::vector<Tensor>& tensors, std::uint64_t held) {
  std::vector<const Tensor*> in_order;
  for (const Tensor& tensor : tensors) {
    check_extent(tensor);
    in_order.push_back(&tensor);
  }
  std::ranges::sort(in_order, {}, [](const Tensor* t) { return std::pair(t->begin(), t->end()); });
  const Tensor* last = nullptr;
  std::uint64_t covered = 0;
  for (const Tensor* tensor : in_order) {
    if (tensor->end() > held) {
      tensor->refuse_for("truncated: its data ends at byte " + std::to_string(tensor->end()) +
                         ", but the file holds " + std::to_string(held) + " bytes of data");
    }
    if (tensor->begin() == tensor->end()) continue;
    if (tensor->begin() < covered) tensor->refuse_for("its data overlaps " + in_quotes(last->name));
    if (tensor->begin() > covered)
      tensor->refuse_for("the bytes before its data belong to no array");
    covered = tensor->end();
    last = tensor;
  }
  if (covered < held)
    refuse("its last " + std::to_string(held - covered) + " bytes belong to no array");
}

/// For each tensor's name, the name of its shard.
std::unordered_map<std::string, std::string> parse_index(const InputFile& file) {
  check_json_size(file.size(), "the index");
  std::unordered_map<std::string, std::string> shards;
  bool has_map = false;
  const auto visit = [&](JsonPath path, const Json& value) {
    if (path.empty() || path[0] != "weight_map") return;
    if (path.size() == 1) has_map = value.is_object();
    if (path.size() == 1 || !has_map) return;
    const std::string subject = "array " + in_quotes(path[1]);
    const fs::path shard = value.is_string() ? value.get<std::string>() : "";
    if (shard.empty() || shard.is_absolute() || std::ranges::count(shard, "..") > 0 ||
        shard.native().find('\0') != std::string::npos)
      refuse(subject + ": its shard must be a file in the folder of the index");
    if (!shards.emplace(path[1], shard).second) refuse(subject + " is in the index twice");
  };
  JsonWalker("index", visit).walk(file.read());
  if (!has_map) refuse("damaged index: it has no weight_map");
  return shards;
}

}  // namespace

bool starts_as_safetensors(std::string_view head) {
  return head.size() >= length_bytes + 2 && head.substr(length_bytes, 2) == "{\"" &&
         header_field(head, 0, length_bytes) <= longest_json;
}

Listing list_safetensors(const fs::path& path) {
  const InputFile file(path);
  const std::string head = file.read(0, length_bytes + 1);
  if (head.starts_with("PK\3\4")) refuse(std::string(pytorch_refusal));
  const std::uint64_t length = header_field(head, 0, length_bytes);
  check_json_size(length, "by its first bytes, its safetensors header");
  if (length > file.size() - length_bytes) refuse("truncated: the file ends inside its header");
  const std::uint64_t start = length_bytes + length;
  const std::vector<Tensor> tensors = parse_header(file.read(length_bytes, length));
  check_cover(tensors, file.size() - start);

  Listing listing;
  listing.entries.reserve(tensors.size());
  listing.sources.reserve(tensors.size());
  const auto shared = std::make_shared<const InputFile>(file);
  for (const Tensor& tensor : tensors) {
    const std::optional<DType> type = find_type(tensor.code);
    if (!type || tensor.shape.count > max_rank) {
      listing.add_other(
          tensor.name, ArrayEntry::Kind::unread,
          type ? too_many_axes() : "its type " + in_quotes(tensor.code) + " is not read");
      continue;
    }
    listing.add(tensor.name,
                [shared, offset = start + tensor.begin(), type, shape = tensor.shape.first] {
                  return Samples(*shared, offset, {*type}, shape);
                });
  }
  return listing;
}

bool is_shard_index(const fs::path& path) {
  const std::string name = path.filename();
  return name.ends_with(".json") && name.find("index.") != std::string::npos;
}

std::set<std::string> shards_of(const fs::path& index) {
  std::set<std::string> shards;
  for (const auto& [name, shard] : parse_index(InputFile(index))) shards.insert(shard);
  return shards;
}

Listing list_shards(const fs::path& path) {
  const auto shard_of = parse_index(InputFile(path));
  std::map<std::string, std::vector<std::string>> promised;
  for (const auto& [name, shard] : shard_of) promised[shard].push_back(name);

  Listing all;
  for (auto& [shard, names] : promised) {
    std::ranges::sort(names);
    const std::string subject = "array " + in_quotes(names.front()) + ": its shard ";
    Listing own = naming(subject + in_quotes(shard), [&, &file = shard] {
      return list_safetensors(path.parent_path() / file);
    });
    std::vector<std::string> held;
    for (std::size_t i = 0; i < own.entries.size(); ++i) {
      // The index decides between two tensors of one name. One that it leaves out is kept.
      const auto listed = shard_of.find(own.entries[i].name);
      if (listed != shard_of.end() && listed->second != shard) continue;
      held.push_back(own.entries[i].name);
      all.entries.push_back(std::move(own.entries[i]));
      all.sources.push_back(std::move(own.sources[i]));
    }
    std::ranges::sort(held);
    for (const std::string& name : names) {
      if (!std::ranges::binary_search(held, name))
        refuse("array " + in_quotes(name) + ": its shard " + in_quotes(shard) +
               " does not hold it");
    }
  }
  return all;
}

}  // namespace lanefold::io
