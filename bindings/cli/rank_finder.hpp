// Finds the elements with given ranks in data that can only be read again and again.
//
// Each pass counts the elements near a rank in narrower bins, until those of its bin are all equal,
// or are few enough to keep.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "lanefold/array.hpp"

namespace lanefold::cli {

/// For several sets of real elements of one type, which share its memory of about 150 MiB.
class RankFinder {
 public:
  /// Of the finite elements; the others are left out.
  struct Set {
    std::int64_t count;
    Number min;
    Number max;
    std::vector<std::int64_t> ranks;
  };
  RankFinder(DType type, std::span<const Set> sets);

  /// Whether another pass is needed. In that, `add` gets each element of each set once.
  [[nodiscard]] bool start_pass();
  /// They are on the CPU.
  void add(std::size_t set, const AnyExpr& elements);
  /// False if the pass has had other elements than the last.
  [[nodiscard]] bool finish_pass();

  /// After the last pass.
  [[nodiscard]] Number at(std::size_t set, std::int64_t rank) const;

 private:
  /// A key rises with its element.
  using Key = std::uint64_t;
  struct Bin {
    std::int64_t count = 0;
    Key low = ~Key{0};
    Key high = 0;
  };
  /// Elements with consecutive ranks, of which some are wanted.
  struct Interval {
    Bin all;
    std::int64_t below;
    std::vector<std::int64_t> ranks;
    // A pass fills one of these:
    std::vector<Key> kept{};
    std::vector<Bin> bins{};
    int shift = 0;  ///< from a key's distance to its bin
  };
  struct Search {
    std::vector<Interval> open;  ///< rising
    std::vector<Key> starts;     ///< of those, close together for a binary search
    std::map<std::int64_t, Key> found;

    void narrow_to(const Bin& bin, std::int64_t below, std::vector<std::int64_t> ranks);
    bool take_results(Interval& interval);
  };

  [[nodiscard]] Key key_of(std::uint64_t wide_bits) const;
  [[nodiscard]] Number element_of(Key key) const;
  [[nodiscard]] AnyArray candidates(const Search& search, const AnyExpr& elements) const;

  DType type_;
  DType wide_;  ///< of 64 bits, and holds each element
  std::vector<Search> searches_;
};

}  // namespace lanefold::cli
