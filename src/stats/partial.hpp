// A result over the data seen so far: the states of its folds, and the steps that finish them.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "stats/carried.hpp"

namespace lanefold::detail {

class Partial {
 public:
  /// Takes a result over one block apart. Throws unless it is made of numbers and of statistics of
  /// the block's own elements.
  Partial(std::string_view caller, const Ref& result);
  /// For the caller to fill through `members`.
  Partial() = default;

  /// Whether `later` is the same result, of another block.
  [[nodiscard]] bool is_like(const Partial& later) const;
  /// For messages: its statistics, type and shape.
  [[nodiscard]] std::string summary() const;

  /// Appends the data of a `later` that `is_like` this one.
  void append(const Partial& later);

  /// The result over all the data. A statistic keeps its `origin`, and has the length of its
  /// segments beside it.
  [[nodiscard]] Ref finish() const;

  /// The states' words, which refer to the blocks until they are replaced by their values.
  std::vector<Ref*> words();

  /// By step: of each fold, and with no words of each length.
  std::map<int, Carried>& states() { return states_; }
  [[nodiscard]] const std::map<int, Carried>& states() const { return states_; }

  /// All that it holds, for sending to another process.
  auto members() { return std::tie(steps_, states_); }

 private:
  /// A node without its data. Operands come before their users; a fold has none.
  struct Recipe {
    Prim prim;
    DType type;
    Note note;
    std::optional<Stat> origin;
    ReductionAxes along;
    Shape shape;
    std::array<int, 3> args{-1, -1, -1};
    std::array<std::uint64_t, 2> bits{};  ///< of a number, unless it is a length; a table's
                                          ///< parameters; a `top_k`'s direction
    Strides strides{};                    ///< of an iota

    auto members() { return std::tie(prim, type, note, origin, along, shape, args, bits, strides); }
    friend bool operator==(const Recipe&, const Recipe&) = default;
  };

  [[nodiscard]] bool is_empty() const;

  std::vector<Recipe> steps_;
  std::map<int, Carried> states_;
};

}  // namespace lanefold::detail
