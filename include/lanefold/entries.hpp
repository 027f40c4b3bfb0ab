// What a collection of named arrays holds, such as a file or a Python mapping.
#pragma once

#include <string>
#include <string_view>

#include "lanefold/base/dtype.hpp"
#include "lanefold/base/export.hpp"
#include "lanefold/base/shape.hpp"

namespace lanefold {

struct ArrayEntry {
  enum class Kind {
    array,
    skipped,  ///< it holds no numbers: text, a record, a pickle or a link
    unread,   ///< it holds numbers that cannot be read, so no comparison of it can succeed
  };

  std::string name;
  /// These two are set for an array, and `reason` for the other kinds.
  DType dtype{};
  Shape shape{};
  Kind kind = Kind::array;
  std::string reason{};
};

namespace detail {

/// With an escape such as \x1b for each byte that is not UTF-8, or that belongs to a character that
/// a terminal would act on.
LANEFOLD_API std::string printable(std::string_view text);

}  // namespace detail
}  // namespace lanefold
