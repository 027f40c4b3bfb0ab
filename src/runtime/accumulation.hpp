// What an accumulator holds.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "lanefold/accumulator.hpp"
#include "stats/partial.hpp"

namespace lanefold::detail {

enum class Subject : std::uint8_t { nothing, statistics, description, comparison };

/// Throws unless an accumulator that holds `held` holds `wanted`.
void check_subject(std::string_view caller, Subject held, Subject wanted);

class RepeatedUpdate;

/// Holds the update that has made an accumulation, for the first of its owners to take. A copy of
/// the accumulation has none.
class LastUpdate {
 public:
  LastUpdate() = default;
  LastUpdate(const LastUpdate& /*other*/) {}
  LastUpdate& operator=(const LastUpdate& other);
  ~LastUpdate();

  void put(std::unique_ptr<RepeatedUpdate> update);
  [[nodiscard]] std::unique_ptr<RepeatedUpdate> take() const;

 private:
  mutable std::atomic<RepeatedUpdate*> update_ = nullptr;
};

struct Accumulation {
  static Accumulation of(const Accumulator& accumulator);
  [[nodiscard]] Accumulator as_accumulator() &&;

  /// Copies the words to another device.
  void move_to(Place* other);

  /// Appends the blocks of `later`, whose words are on the same device, and leaves each word an
  /// array. Throws unless both hold the same results, or one holds nothing. Gives the formula of
  /// each word.
  std::vector<Ref> append(std::string_view caller, const Stream* stream, Accumulation later);

  Subject subject = Subject::nothing;
  std::array<double, 2> tolerances{};  ///< of a comparison
  std::vector<Partial> partials{};
  Place* place = nullptr;  ///< of the words; null while they depend on no array
  LastUpdate last_update{};
};

}  // namespace lanefold::detail
