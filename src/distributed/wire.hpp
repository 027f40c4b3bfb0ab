// Values as 64-bit words, for another process with the same byte order.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "stats/carried.hpp"

namespace lanefold::detail {

/// Writes values or reads them by the same calls, so that the two cannot disagree.
class Wire {
 public:
  using Words = std::vector<std::int64_t>;

  /// For writing, in the memory of `room` as far as that goes.
  explicit Wire(Words room = {}) : written_(std::move(room)) { written_.clear(); }
  /// For reading. The arrays that are read lie in `source`, and keep it alive.
  explicit Wire(std::shared_ptr<const Words> source) : source_(std::move(source)) {}

  /// Passes the rows of tables by name from here on, for a reader that may be another release.
  void use_names() { by_name_ = true; }

  template <class... Values>
  void operator()(Values&... values) {
    (pass(values), ...);
  }

  [[nodiscard]] Words written() && { return std::move(written_); }

 private:
  /// The next `bytes` of the source.
  const void* take(std::size_t bytes);
  void pass_bytes(void* data, std::size_t bytes);
  std::size_t pass_length(std::size_t length);

  template <class T>
  void pass(T& value) {
    if constexpr (requires { value.members(); }) {
      std::apply(*this, value.members());
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      pass_bytes(&value, sizeof value);
    }
  }
  template <class T>
  void pass(std::optional<T>& value) {
    if (pass_length(value ? 1 : 0) != 0) pass(value ? *value : value.emplace());
  }
  template <class T>
  void pass(std::vector<T>& values) {
    values.resize(pass_length(values.size()));
    for (T& value : values) pass(value);
  }
  template <class Row>
  void pass_row(Row& row, std::size_t rows, std::string_view (*name_of)(Row));
  void pass(Prim& prim);
  void pass(DType& type);
  void pass(Stat& stat);
  void pass(std::map<int, Carried>& states);
  void pass(std::string& text);
  void pass(Dims& dims);
  /// A row-major array on the CPU.
  void pass(Ref& array);

  Words written_;
  std::shared_ptr<const Words> source_;
  std::size_t taken_ = 0;
  bool by_name_ = false;
};

}  // namespace lanefold::detail
