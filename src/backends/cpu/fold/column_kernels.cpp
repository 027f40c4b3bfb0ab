#include "backends/cpu/fold/column_kernels.hpp"

#include <algorithm>

#include "backends/cpu/fold/described.hpp"
#include "backends/cpu/fold/lanes.hpp"
#include "backends/cpu/fold/product_kernels.hpp"
#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "portable/descriptions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fold/column_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

using detail::Other;
using detail::Prim;
using namespace scalar;

/// The part of some lanes that lies in one block.
struct Piece {
  std::size_t block;
  std::size_t first;
  std::size_t count;
  std::size_t done;  ///< the lanes before it

  static HWY_INLINE Piece of(Lanes lanes, std::size_t done = 0) {
    const std::size_t first = (lanes.first + done) % block_lanes;
    return {(lanes.first + done) / block_lanes, first,
            std::min(block_lanes - first, lanes.count - done), done};
  }
  [[nodiscard]] HWY_INLINE Piece next(Lanes lanes) const { return of(lanes, done + count); }

  template <class Struct>
  [[nodiscard]] HWY_INLINE std::byte* in(std::byte* blocks) const {
    return blocks + block * block_lanes * sizeof(Struct);
  }
};

#define LANEFOLD_EACH_PIECE(piece, lanes) \
  for (Piece piece = Piece::of(lanes); piece.count > 0; piece = piece.next(lanes))

template <Prim Kind, Prim Result>
void read_each(Lanes states, void* out) {
  using State = typename Fold<Kind>::State;
  LANEFOLD_EACH_PIECE(piece, states) {
    std::byte* block = piece.in<State>(states.blocks);
    auto* results = static_cast<decltype(Finish<Kind, Result>::of(State{}))*>(out) + piece.done;
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < piece.count; ++i)
      results[i] = Finish<Kind, Result>::of(load_lane<State, block_lanes>(block, piece.first + i));
  }
}

template <Prim Kind>
HWY_NOINLINE void merge_lanes(Lanes states, Lanes others) {
  using State = typename Fold<Kind>::State;
  for (std::size_t done = 0; done < states.count;) {
    const Piece own = Piece::of(states, done);
    const Piece other = Piece::of(others, done);
    std::byte* to = own.in<State>(states.blocks);
    std::byte* from = other.in<State>(others.blocks);
    const std::size_t count = std::min(own.count, other.count);
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < count; ++i) {
      const State both = Fold<Kind>::merge(load_lane<State, block_lanes>(to, own.first + i),
                                           load_lane<State, block_lanes>(from, other.first + i));
      store_lane<block_lanes>(to, own.first + i, both);
    }
    done += count;
  }
}

/// Merges the first `count` states of a block into `whole`, in pairs.
template <Prim Kind>
HWY_NOINLINE void merge_block(FoldState& whole, std::byte* block, std::size_t count) {
  using State = typename Fold<Kind>::State;
  for (; count > 1; count -= count / 2)
    merge_lanes<Kind>({block, 0, count / 2}, {block, count - count / 2, count / 2});
  State state;
  std::memcpy(&state, &whole, sizeof state);
  state = Fold<Kind>::merge(state, load_lane<State, block_lanes>(block, 0));
  std::memcpy(&whole, &state, sizeof state);
}

template <Prim Kind, class T, bool Paired>
struct Skeleton {
  using Sink = Adding<Kind, T, Paired>;
  using Run = typename Sink::run;
  using State = typename Fold<Kind>::State;
  static constexpr Other other = detail::fold_info(Kind).other;
  using Y = SecondOf<Kind, T>;

  static HWY_INLINE Run load(std::byte* block, std::size_t lane) {
    return load_lane<Run, block_lanes>(block, lane);
  }
  static HWY_INLINE Y second(const Y* y, std::size_t i) {
    return Paired ? y[i] : static_cast<Y>(detail::neutral(other));
  }

  /// Starts whole blocks.
  HWY_NOINLINE static void start(Lanes runs) {
    Run run{};
    Sink::start(&run);
    LANEFOLD_EACH_PIECE(piece, runs) {
      std::byte* block = piece.in<Run>(runs.blocks);
      for (std::size_t lane = 0; lane < block_lanes; ++lane)
        store_lane<block_lanes>(block, lane, run);
    }
  }

  static HWY_INLINE void add_lane(std::byte* block, std::size_t lane, T x, Y y, int slot,
                                  bool usual) {
    Run run = load(block, lane);
    Sink::add(&run, slot, x, y, usual);
    store_lane<block_lanes>(block, lane, run);
  }

  /// Its loops have a fixed length, and so need no code for a remainder.
  static HWY_INLINE void add_block(std::byte* block, const T* x, const Y* y, int slot) {
    if constexpr (detail::is_in_units(Kind)) {
      u64 unusual = 0;
      for (std::size_t i = 0; i < block_lanes; ++i) {
        const Run run = load(block, i);
        unusual |= Sink::is_usual(&run, x[i], second(y, i)) ? 0 : ~u64{0};
      }
      if (unusual == 0) {
        LANEFOLD_INDEPENDENT
        for (std::size_t i = 0; i < block_lanes; ++i)
          add_lane(block, i, x[i], second(y, i), slot, true);
        return;
      }
    }
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < block_lanes; ++i)
      add_lane(block, i, x[i], second(y, i), slot, false);
  }

  HWY_NOINLINE static void add(Lanes runs, const Input* in, int slot) {
    const Input terms = in[0];
    const Input others = in[Paired ? 1 : 0];
    LANEFOLD_EACH_PIECE(piece, runs) {
      std::byte* block = piece.in<Run>(runs.blocks);
      if (piece.count < block_lanes) {
        const T* x = terms.fetch<T, block_lanes>(piece.done);
        const Y* y = Paired ? others.fetch<Y, block_lanes>(piece.done) : nullptr;
        LANEFOLD_INDEPENDENT
        for (std::size_t i = 0; i < piece.count; ++i)
          add_lane(block, piece.first + i, x[i], second(y, i), slot, false);
        continue;
      }
      for (piece.count = 0; piece.done + block_lanes <= runs.count;
           piece.done += block_lanes, block += block_lanes * sizeof(Run)) {
        add_block(block, terms.fetch<T, block_lanes>(piece.done),
                  Paired ? others.fetch<Y, block_lanes>(piece.done) : nullptr, slot);
      }
    }
  }

  HWY_NOINLINE static void flush(Lanes runs, i64 first, i64 step) {
    LANEFOLD_EACH_PIECE(piece, runs) {
      std::byte* block = piece.in<Run>(runs.blocks);
      LANEFOLD_INDEPENDENT
      for (std::size_t lane = piece.first; lane < piece.first + piece.count; ++lane) {
        Run run = load(block, lane);
        Sink::flush(&run, first + step * static_cast<i64>(lane));
        store_lane<block_lanes>(block, lane, run);
      }
    }
  }

  HWY_NOINLINE static void settle(Lanes runs, std::byte* states) {
    LANEFOLD_EACH_PIECE(piece, runs) {
      std::byte* from = piece.in<Run>(runs.blocks);
      std::byte* to = piece.in<State>(states);
      LANEFOLD_INDEPENDENT
      for (std::size_t lane = piece.first; lane < piece.first + piece.count; ++lane) {
        const Run run = load(from, lane);
        store_lane<block_lanes>(to, lane, Sink::state(&run));
      }
    }
  }

  /// The lanes take the elements in turn. A short tile has fewer, as each costs a merge.
  static void add_tile(FoldState& whole, const Input* in, i64 first, std::size_t n) {
    const std::size_t lanes = std::min(n, n < 8 * block_lanes ? block_lanes / 4 : block_lanes);
    alignas(64) std::array<std::byte, block_lanes * sizeof(Run)> runs;
    alignas(64) std::array<std::byte, block_lanes * sizeof(State)> states;
    start({runs.data(), 0, lanes});
    for (std::size_t batch = 0; batch < n; batch += batch_length * lanes) {
      for (std::size_t done = batch; done < std::min(n, batch + batch_length * lanes);
           done += lanes) {
        const std::array rest{in[0].from<T>(done), in[Paired ? 1 : 0].template from<Y>(done)};
        add({runs.data(), 0, std::min(lanes, n - done)}, rest.data(),
            static_cast<int>(done - batch));
      }
      flush({runs.data(), 0, std::min(lanes, n - batch)}, first + static_cast<i64>(batch), 1);
    }
    settle({runs.data(), 0, lanes}, states.data());
    merge_block<Kind>(whole, states.data(), lanes);
  }

  static ColumnKernels kernels() {
    ColumnKernels all{sizeof(Run), start, add, flush, settle, merge_lanes<Kind>, {}, add_tile};
#define LANEFOLD_RESULT(name)                \
  if constexpr (HasResult<Kind, Prim::name>) \
    all.read[detail::result_row(Prim::name)] = read_each<Kind, Prim::name>;
#include "ir/sinks.def"
    return all;
  }
};

ColumnKernels find_columns(const detail::Fold& fold, DType term) {
  return kernels_of<ColumnKernels, Skeleton>(fold, term);
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

ColumnKernels find_column_kernels(const detail::Fold& fold, DType term) {
  return with_vector_products(LANEFOLD_FOR_ISA(find_columns)(fold, term), fold, term);
}

}  // namespace lanefold::cpu
#endif
