// What a run of consecutive ranks adds up to, in the form that travels between them.
#pragma once

#include <optional>
#include <string>

#include "distributed/totals.hpp"
#include "distributed/wire.hpp"
#include "lanefold/base/error.hpp"
#include "runtime/accumulation.hpp"

namespace lanefold::detail {

/// An `Error` on its way to every rank.
struct Failure {
  /// Of the exception that is being handled, with `prefix` before its text.
  static Failure current(std::string_view prefix = {});

  auto members() { return std::tie(code, text); }

  ErrorCode code = ErrorCode::invalid_argument;
  std::string text;
};

/// Holds an accumulation on the CPU, or totals, or a failure.
struct Message {
  /// Enough words for a message of any failure, whose text is cut to fit.
  static constexpr std::size_t failure_words = 256;

  /// Throws the failure, if the message holds one.
  static Message unpack(Wire::Words words);
  /// In exactly `length` words, in the memory of `room` if that is large enough.
  [[nodiscard]] Wire::Words pack(std::size_t length, Wire::Words room = {});

  auto members() {
    return std::tie(first_rank, last_rank, failure, totals, accumulation.subject,
                    accumulation.tolerances, accumulation.partials);
  }

  int first_rank = 0;
  int last_rank = 0;
  std::optional<Failure> failure{};
  std::optional<Totals> totals{};
  Accumulation accumulation{};
};

}  // namespace lanefold::detail
