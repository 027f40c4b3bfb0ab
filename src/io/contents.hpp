// What a reader gives: one array, or a listing of named ones.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/audio/recording.hpp"
#include "io/samples.hpp"
#include "lanefold/entries.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {

/// Whether a record whose two fields have these names is a complex number.
inline bool are_parts_of_complex(const std::string& first, const std::string& second) {
  constexpr std::array names{"re im", "real imag", "r i", "i q", "I Q"};
  return std::ranges::count(names, first + " " + second) > 0;
}

/// The reason why such an array is not read.
inline std::string too_many_axes() { return "has more than " + std::to_string(max_rank) + " axes"; }

/// An array whose parts a library decodes.
struct Dataset {
  [[nodiscard]] DType dtype() const { return type; }
  [[nodiscard]] const Shape& shape() const { return lengths; }

  DType type;
  Shape lengths;
  Shape chunk;
  std::function<AnyArray(const Dims& start, const Shape& extent)> read;
};

/// Samples or a data set, which can be read in parts, or the whole array.
using Contents = std::variant<Samples, Dataset, AnyArray>;

inline DType dtype_in(const Contents& contents) {
  return std::visit([](const auto& held) { return held.dtype(); }, contents);
}
inline Shape shape_in(const Contents& contents) {
  return std::visit([](const auto& held) { return held.shape(); }, contents);
}

struct Reader::State {
  std::filesystem::path path;
  Contents contents;
  Recording recording{};
};

/// The entries of an archive, with the way to open each. It holds no descriptor for each, since
/// there may be more of them than a process can have.
struct Listing {
  using Open = std::function<Contents()>;
  struct Source {
    Open open;
    Recording recording{};
  };

  /// Calls `work`, which adds the entry with this name or throws to say why it is no array.
  template <class Work>
  void attempt(const std::string& name, const Work& work) {
    try {
      work();
    } catch (const NotAnArray& other) {
      add_other(name, other.kind, other.what());
    } catch (const Error& error) {
      throw Error(error.code(), "array " + in_quotes(name) + ": " + error.what());
    }
  }
  /// Calls `open` once, to check the array and learn its type and shape.
  void add(const std::string& name, Open open, const Recording& recording = {}) {
    attempt(name, [&] {
      const Contents contents = open();
      add_array(name, contents, std::move(open), recording);
    });
  }
  void add_array(const std::string& name, const Contents& contents, Open open,
                 const Recording& recording = {}) {
    entries.push_back({name, dtype_in(contents), shape_in(contents)});
    sources.push_back({std::move(open), recording});
  }
  void append(Listing other, const std::string& prefix) {
    for (ArrayEntry& entry : other.entries) {
      entry.name.insert(0, prefix);
      entries.push_back(std::move(entry));
    }
    sources.insert(sources.end(), std::move_iterator(other.sources.begin()),
                   std::move_iterator(other.sources.end()));
  }
  void add_other(const std::string& name, ArrayEntry::Kind kind, const std::string& reason) {
    entries.push_back({.name = name, .kind = kind, .reason = reason});
    sources.emplace_back();
  }

  std::vector<ArrayEntry> entries;
  std::vector<Source> sources;
  /// Whether it is a single recording, which stands for its archive.
  bool is_one_array = false;
};

}  // namespace lanefold::io
