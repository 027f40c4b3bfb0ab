#include "foreign.hpp"

#include <algorithm>
#include <map>

#include "copies.hpp"
#include "lanefold/binding.hpp"

namespace lanefold::python {
namespace {

Import read_interface{"lanefold._cuda_array", "read_interface"};

/// In elements, if the engine can read the memory as it lies.
bool take_whole_strides(const ForeignArray& lent, std::optional<Strides>& whole) {
  const auto item = static_cast<std::int64_t>(itemsize(lent.type));
  const bool is_empty = std::ranges::count(lent.shape, 0) > 0;
  bool fits =
      reinterpret_cast<std::uintptr_t>(lent.data) % itemsize(detail::part_of(lent.type)) == 0;
  whole = lent.strides;
  for (int axis = 0; whole && axis < whole->rank(); ++axis) {
    fits = fits && ((*whole)[axis] % item == 0 || lent.shape[axis] == 1);
    (*whole)[axis] /= item;
  }
  return fits || is_empty;
}

/// From the first element to the end of the last, for strides that are not negative.
std::size_t bytes_spanned(const AnyArray& array) {
  std::int64_t last = 0;
  for (int axis = 0; axis < array.rank(); ++axis)
    last += (array.shape()[axis] - 1) * array.strides()[axis];
  return array.size() == 0 ? 0 : static_cast<std::size_t>(last + 1) * itemsize(array.dtype());
}

void follow_lender(Source& source, const ForeignArray& lent) {
  source.libraries = lent.library;
  source.memory = lent.owner;
  source.own_stream = lent.stream;
  std::vector<HeldStream> current;
  add_current_streams(lent.library, source.device, current);
  const Stream& stream = current.at(0).stream;
  if (handle_of(stream) == legacy_stream) {
    source.imported_on = stream;
  } else {
    source.imported = stream.record();
  }
}

PyArray aligned_copy(const ForeignArray& lent) {
  ForeignArray as_bytes = lent;
  as_bytes.type = DType::uint8;
  as_bytes.shape.push_back(static_cast<std::int64_t>(itemsize(lent.type)));
  if (as_bytes.strides) as_bytes.strides->push_back(1);
  const PyArray bytes = borrow_foreign(as_bytes);
  const PyArray copy = PyArray::fresh(AnyArray(lent.device, DType::uint8, as_bytes.shape));
  PyArray array =
      borrow_foreign({copy.array().data(), lent.type, lent.shape, std::nullopt, lent.device,
                      std::make_shared<AnyArray>(copy.array()), false, other_libraries});
  if (!array.sources) array.sources = Sources::single();
  // The engine does not know that the two arrays share memory, so a GPU finishes before and after.
  array.sources->refresh = nb::cpp_function([bytes, copy, device = lent.device] {
    const auto finish = [&device] {
      if (device != Device()) without_gil([&device] { detail::synchronize_all_streams(device); });
    };
    finish();
    copy_into(copy, bytes, nullptr);
    finish();
  });
  return array;
}

}  // namespace

PyArray borrow_foreign(const ForeignArray& lent) {
  std::optional<Strides> strides;
  if (!take_whole_strides(lent, strides)) return aligned_copy(lent);
  const auto borrow = [&](auto* data) {
    return AnyArray::borrow(data, lent.type, lent.shape, strides, lent.device, lent.owner);
  };
  const AnyArray view =
      lent.writable ? borrow(lent.data) : borrow(static_cast<const void*>(lent.data));
  PyArray array = PyArray::fresh(view);
  if (lent.tensor) lent.tensor->check_room(bytes_spanned(view));
  if (array.sources) follow_lender(*array.sources.operator->(), lent);
  if (lent.tensor) {
    if (!array.sources) array.sources = Sources::single();
    array.sources->tensor = lent.tensor;
  }
  return array;
}

Device cuda_device(int number) {
  static auto& known = *new std::map<int, Device>;
  if (!known.contains(number)) known.emplace(number, Device("cuda:" + std::to_string(number)));
  return known.at(number);
}

Strides in_bytes(Strides strides, DType type) {
  for (int axis = 0; axis < strides.rank(); ++axis)
    strides[axis] *= static_cast<std::int64_t>(itemsize(type));
  return strides;
}

PyArray import_cuda_array(nb::handle object) {
  release_finished();
  const nb::object facts = read_interface(object);
  const auto fact = [&facts](const char* name) { return nb::object(facts.attr(name)); };
  ForeignArray lent{reinterpret_cast<void*>(nb::cast<std::uintptr_t>(fact("address"))),
                    to_dtype(fact("dtype")),
                    to_dims(fact("shape")),
                    std::nullopt,
                    cuda_device(nb::cast<int>(fact("device"))),
                    own(object),
                    nb::cast<bool>(fact("writable")),
                    other_libraries};
  if (!fact("strides").is_none()) lent.strides = to_dims(fact("strides"));
  // The producer keeps its stream alive only as long as the array, so the stream is not cached.
  if (const auto handle = nb::cast<std::uintptr_t>(fact("stream")); handle != legacy_stream)
    lent.stream = {lent.owner, Stream(lent.device, reinterpret_cast<void*>(handle))};
  return borrow_foreign(lent);
}

}  // namespace lanefold::python
