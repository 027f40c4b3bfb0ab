// Statistics of data that comes in blocks.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lanefold/reports.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold {
namespace detail {

struct Accumulation;

template <class... Es>
concept Expressions = sizeof...(Es) > 0 && (std::derived_from<Es, AnyExpr> && ...);

}  // namespace detail

/// Keeps the states of some statistics, or of one report, on the device between calls. Each block's
/// elements follow the earlier ones, so indices run on; along axes, they extend each line. An empty
/// block adds nothing.
///
/// It holds on to no block. A copy is a cheap snapshot, and a call that throws changes nothing. As
/// with a standard container, one thread at a time may change it.
class LANEFOLD_API Accumulator {
 public:
  /// Appends a block, with one read of it. It waits for a GPU only if that has indices or labels to
  /// check. Each result is a statistic of the block, or arithmetic on statistics and numbers; every
  /// update must ask for the same ones.
  template <class... Es>
  requires detail::Expressions<Es...>
  void update(const Es&... results) { update(std::array{AnyExpr(results)...}); }
  template <class... Es>
  requires detail::Expressions<Es...>
  void update(const Stream& stream, const Es&... results) {
    update(stream, std::array{AnyExpr(results)...});
  }
  void update(std::span<const AnyExpr> results);
  void update(const Stream& stream, std::span<const AnyExpr> results);

  /// The same for the fields of `describe`.
  void update_description(const AnyExpr& block);
  void update_description(const Stream& stream, const AnyExpr& block);

  /// The same for the fields of `compare`.
  void update_comparison(const AnyExpr& want, const AnyExpr& got, double atol = 0, double rtol = 0);
  void update_comparison(const Stream& stream, const AnyExpr& want, const AnyExpr& got,
                         double atol = 0, double rtol = 0);

  /// Appends all the blocks that `later` has seen, on any device.
  void merge(const Accumulator& later);
  void merge(const Stream& stream, const Accumulator& later);

  /// What `update` asked for, over the blocks so far, for any verb. Later updates do not change it.
  [[nodiscard]] std::vector<AnyExpr> results() const;

  /// Waits, and gives those results, which must be scalars of these types: one bare, several as a
  /// tuple.
  template <Element... Ts>
  [[nodiscard]] auto read() const {
    const std::vector<AnyExpr> all = exactly(sizeof...(Ts));
    return [&all]<std::size_t... I>(std::index_sequence<I...>) {
      return lanefold::read(Scalar<Ts>(all[I])...);
    }
    (std::index_sequence_for<Ts...>{});
  }

  /// These wait, and give the report over the blocks so far.
  [[nodiscard]] Description description() const;
  [[nodiscard]] Comparison comparison() const;

 private:
  friend struct detail::Accumulation;

  /// `results`, which must be that many.
  [[nodiscard]] std::vector<AnyExpr> exactly(std::size_t count) const;

  std::shared_ptr<const detail::Accumulation> state_;  ///< null before the first update
};

}  // namespace lanefold
