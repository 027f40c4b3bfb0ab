// The work behind <lanefold/mpi.hpp>, <lanefold/mpi.h> and Python's `lanefold.mpi`, which bring
// their own MPI. Nothing here is public.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "lanefold/accumulator.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/lanefold.h"
#include "lanefold/scan.hpp"

namespace lanefold::detail {

/// One member of a communicator. Every rank makes the same calls, with spans of the same length.
class LANEFOLD_API Ranks {
 public:
  using Words = std::span<std::int64_t>;

  Ranks(int rank, int size) : rank_(rank), size_(size) {}
  virtual ~Ranks() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// Replaces each word by its largest value on any rank.
  virtual void maximum(Words words) = 0;
  /// Replaces the words by those of `root`.
  virtual void broadcast(Words words, int root) = 0;
  /// These take `own` as one message, and join messages in rank order by `join_messages`. The first
  /// gives rank 0 that of all ranks. The second gives each other rank that of the ranks before it.
  virtual void reduce(Words own, Words all) = 0;
  virtual void exclusive_scan(Words own, Words before) = 0;

 private:
  int rank_;
  int size_;
};

/// Makes `later` the message of both. A failure goes into the message.
LANEFOLD_API void join_messages(const void* earlier, void* later) noexcept;

/// `mpi::merge` and `mpi::offset`. The second uses the `op`, `dtype` and `axis` of its options.
LANEFOLD_API Accumulator merge_over(Ranks& ranks, const Accumulator& own);
LANEFOLD_API std::array<AnyArray, 2> offset_over(Ranks& ranks, const Stream* stream,
                                                 const AnyExpr& x, const ScanOptions& options);

/// Takes the place of either on a rank that cannot call it, so that every rank throws.
[[noreturn]] LANEFOLD_API void fail_over(Ranks& ranks, const Error& reason);

/// The functions of <lanefold/mpi.h>, since only this library knows its handles.
using MakeRanks = std::function<std::unique_ptr<Ranks>()>;
LANEFOLD_API int merge_handles(const MakeRanks& make, const lanefold_accumulator* own,
                               lanefold_accumulator** out) noexcept;
LANEFOLD_API int offset_handles(const MakeRanks& make, const lanefold_stream* stream,
                                const lanefold_expr* x, const lanefold_options* options,
                                lanefold_expr** out) noexcept;

}  // namespace lanefold::detail
