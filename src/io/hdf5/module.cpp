// The data sets of an HDF5 or NetCDF-4 file, by their paths. Nothing here opens another file.
#include "io/hdf5/module.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "io/archive/archives.hpp"
#include "io/hdf5/netcdf.hpp"
#include "io/hdf5/types.hpp"
#include "lanefold/elementwise.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io {
namespace hdf5 {
namespace {

using Lengths = std::array<hsize_t, max_rank>;

Lengths lengths_of(const Dims& dims) {
  Lengths lengths{};
  std::ranges::copy(dims, lengths.begin());
  return lengths;
}

Shape shape_of(const Id& dataset) {
  const Id space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) skip("it holds no data");
  const int rank = checked(H5Sget_simple_extent_ndims(space));
  if (rank > max_rank) leave_unread(too_many_axes());
  Lengths lengths{};
  checked(H5Sget_simple_extent_dims(space, lengths.data(), nullptr));
  return Shape(std::span(lengths).first(rank));
}

void check_size(const Shape& shape) {
  std::int64_t bytes = 16;  // of the widest element
  for (const std::int64_t length : shape) {
    if (length < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(length, 1), &bytes))
      refuse("its shape is too large for any array");
  }
}

void check_filters(const Id& creation) {
  for (int i = 0; i < checked(H5Pget_nfilters(creation)); ++i) {
    std::array<char, 64> name{};
    std::size_t values = 0;
    const H5Z_filter_t filter = checked(
        H5Pget_filter2(creation, i, nullptr, &values, nullptr, name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    leave_unread("it needs HDF5's filter " + std::to_string(filter) + " " + in_quotes(name.data()) +
                 "; name the folder of that plugin in HDF5_PLUGIN_PATH");
  }
}

/// Properties with which no path leads out of the file.
Id access_within_file(hid_t kind) {
  Id access(H5Pcreate(kind));
  const auto never = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                        void*) { return herr_t{-1}; };
  checked(H5Pset_elink_cb(access, never, nullptr));
  return access;
}

/// A data set that the library reads.
struct Source {
  [[nodiscard]] Dataset open() const {
    const Lock lock;
    const Id access = access_within_file(H5P_DATASET_ACCESS);
    // Room for a row of chunks that a block has cut, so that each is unpacked once.
    constexpr std::size_t cache_bytes = 32 << 20;
    constexpr std::size_t slots = 1009;
    const std::size_t chunk_bytes = detail::element_count(chunk) * itemsize(type.dtype);
    if (shape != chunk)
      checked(H5Pset_chunk_cache(access, slots, std::max(cache_bytes, chunk_bytes), 1));
    const Id dataset(H5Dopen2(file, path.c_str(), access));
    return {
        decoding ? decoding->dtype() : type.dtype, shape, chunk,
        [*this, dataset](const Dims& start, const Shape& extent) {
          const AnyArray stored = read(dataset, start, extent);
          if (type.dtype != DType::bool_) return decoding ? decoding->apply(stored) : stored;
          return eval(cast(AnyArray::borrow(stored.data(), DType::uint8, extent), DType::bool_));
        }};
  }

  [[nodiscard]] AnyArray read(const Id& dataset, const Dims& start, const Shape& extent) const {
    AnyArray stored(Device(), type.dtype, extent);
    if (stored.size() == 0) return stored;
    Shape held = extent;
    for (int axis = 0; axis < held.rank(); ++axis)
      held[axis] = std::clamp<std::int64_t>(written[axis] - start[axis], 0, extent[axis]);
    // The library leaves a chunk alone that was never written and has no fill value.
    std::fill_n(static_cast<char*>(stored.data()), stored.size() * itemsize(type.dtype), 0);
    const Lock lock;
    const Id in_file(H5Dget_space(dataset));
    const Id in_memory(H5Screate_simple(extent.rank(), lengths_of(extent).data(), nullptr));
    if (held != extent) {
      std::array<char, 16> fill{};
      // This fails if there is none, and leaves the zeros.
      H5Pget_fill_value(Id(H5Dget_create_plist(dataset)), type.in_memory, fill.data());
      checked(H5Dfill(fill.data(), type.in_memory, stored.data(), type.in_memory, in_memory));
      if (detail::element_count(held) == 0) return stored;
    }
    const auto select = [&held](const Id& space, const Lengths& first) {
      checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, first.data(), nullptr,
                                  lengths_of(held).data(), nullptr));
    };
    if (extent.rank() > 0) select(in_file, lengths_of(start));
    if (held != extent) select(in_memory, {});
    checked(H5Dread(dataset, type.in_memory, in_memory, in_file, H5P_DEFAULT, stored.data()));
    return stored;
  }

  Id file;
  std::string path;
  ElementType type;
  Shape shape;
  Shape written;  ///< the start of `shape` that the data set itself has
  Shape chunk;
  std::shared_ptr<const Decoding> decoding;
};

class Walker {
 public:
  Walker(const std::filesystem::path& path, const InPlace& in_place, Listing& listing)
      : file_(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)),
        is_netcdf_(is_netcdf(file_, path)),
        in_place_(in_place),
        listing_(listing) {}

  void walk() { add_group(Id(H5Gopen2(file_, "/", H5P_DEFAULT)), ""); }

 private:
  using Link = std::pair<std::string, H5L_type_t>;
  static constexpr std::size_t most_repeated = 100'000;

  /// `prefix` is the group's path and a slash, or nothing for the root.
  void add_group(const Id& group, const std::string& prefix) {
    if (std::ssize(ancestors_) > deepest_nesting)
      refuse("its groups are nested more than " + std::to_string(deepest_nesting) + " deep");
    const std::string identity = identity_of(group);
    if (std::ranges::count(ancestors_, identity) > 0) {
      return listing_.add_other(prefix.substr(0, prefix.size() - 1), ArrayEntry::Kind::skipped,
                                "it is a link to a group that holds it");
    }
    std::vector<Link> links;
    const auto note = [](hid_t /*group*/, const char* name, const H5L_info_t* info, void* all) {
      static_cast<std::vector<Link>*>(all)->emplace_back(name, info->type);
      return herr_t{0};
    };
    checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, note, &links));
    // Links among a few groups can make more paths than any program could list.
    if (!groups_.insert(identity).second) repeated_ += links.size();
    if (repeated_ > most_repeated)
      refuse("its links to groups repeat more than " + std::to_string(most_repeated) + " names");
    ancestors_.push_back(identity);
    for (const Link& link : links) {
      const std::string name = prefix + (is_netcdf_ ? variable_name(link.first) : link.first);
      std::optional<Id> inner;
      listing_.attempt(name, [&] { inner = add_object(group, link, prefix + link.first, name); });
      if (inner) add_group(*inner, prefix + link.first + "/");
    }
    ancestors_.pop_back();
  }

  static std::string identity_of(const Id& object) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info{};
    checked(H5Oget_info3(object, &info, H5O_INFO_BASIC));
    return {reinterpret_cast<const char*>(&info.token), sizeof info.token};
#else
    H5O_info_t info{};
    checked(H5Oget_info2(object, &info, H5O_INFO_BASIC));
    return std::to_string(info.addr);
#endif
  }

  /// Gives the object if it is a group to go through.
  std::optional<Id> add_object(const Id& group, const Link& link, const std::string& path,
                               const std::string& name) {
    const bool is_soft = link.second == H5L_TYPE_SOFT;
    if (link.second != H5L_TYPE_HARD && !is_soft)
      leave_unread("it is a link to another file, which is not followed");
    const hid_t opened = H5Oopen(group, link.first.c_str(), access_);
    if (opened < 0 && is_soft) skip("it is a link that leads to nothing in this file");
    Id object(opened);
    const H5I_type_t kind = H5Iget_type(object);
    if (kind == H5I_GROUP) return object;
    if (kind == H5I_DATASET && !(is_netcdf_ && is_bare_dimension(object)))
      add_dataset(object, path, name);
    return std::nullopt;
  }

  void add_dataset(const Id& dataset, const std::string& path, const std::string& name) {
    for (const Field& field : fields_of(Id(H5Dget_type(dataset)))) {
      std::string own = name;
      for (const std::string& part : field.path) own.append(".").append(part);
      if (own == name) return add_array(dataset, field, path, name);
      listing_.attempt(own, [&] { add_array(dataset, field, path, own); });
    }
  }

  void add_array(const Id& dataset, const Field& field, const std::string& path,
                 const std::string& name) {
    const ElementType type = field.type();
    const Id creation(H5Dget_create_plist(dataset));
    const H5D_layout_t layout = checked(H5Pget_layout(creation));
    if (layout == H5D_VIRTUAL)
      leave_unread("it is a virtual data set, whose links are not followed");
    if (checked(H5Pget_external_count(creation)) > 0) leave_unread("its data is in another file");
    const Id stored(H5Dget_type(dataset));
    const Shape written = shape_of(dataset);
    const Shape shape = is_netcdf_ ? dimensions_.full_shape(dataset, written) : written;
    check_size(shape);
    check_filters(creation);

    std::shared_ptr<const Decoding> decoding;
    if (is_netcdf_ && field.path.empty())
      decoding = std::make_shared<Decoding>(dataset, type.dtype);
    if (decoding && !decoding->changes_values()) decoding = nullptr;
    const ArrayEntry entry{name, decoding ? decoding->dtype() : type.dtype, shape};

    const haddr_t offset = layout == H5D_CONTIGUOUS && H5Dget_storage_size(dataset) > 0
                               ? H5Dget_offset(dataset)
                               : HADDR_UNDEF;
    if (offset != HADDR_UNDEF && !decoding && H5Tequal(stored, type.in_memory) > 0) {
      if (H5Dget_storage_size(dataset) != detail::element_count(shape) * itemsize(type.dtype))
        refuse("the size of its data does not fit its shape " + to_string(shape));
      listing_.sources.push_back({in_place_(offset, {type.dtype}, shape)});
    } else {
      Lengths lengths{};
      lengths.fill(1);
      if (layout == H5D_CHUNKED) checked(H5Pget_chunk(creation, max_rank, lengths.data()));
      const auto chunk = Shape(std::span(lengths).first(shape.rank()));
      listing_.sources.push_back({std::bind_front(
          &Source::open, Source{file_, path, type, shape, written, chunk, decoding})});
    }
    listing_.entries.push_back(entry);
  }

  Id file_;
  Id access_ = access_within_file(H5P_LINK_ACCESS);
  bool is_netcdf_;
  Dimensions dimensions_;
  const InPlace& in_place_;
  Listing& listing_;
  std::set<std::string> groups_;
  std::vector<std::string> ancestors_;
  std::size_t repeated_ = 0;
};

}  // namespace
}  // namespace hdf5

void lanefold_io_hdf5(const std::filesystem::path& path, const InPlace& in_place,
                      Listing& listing) {
  const hdf5::Lock lock;
  // After a damaged file, the library would complain at exit of memory that it has lost. This
  // handler runs before its own.
  [[maybe_unused]] static const int silenced =
      std::atexit([] { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); });
  hdf5::Walker(path, in_place, listing).walk();
}

}  // namespace lanefold::io
