#include "backends/cpu/fold/state_kernels.hpp"

#include <cstring>
#include <utility>

#include "portable/descriptions.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;

template <class State>
State unpacked(const void* from) {
  State state;
  std::memcpy(&state, from, sizeof state);
  return state;
}

/// The words past the state are 0, so that equal states have equal bits.
template <class State>
void pack(const State& state, void* to) {
  scalar::wide all{};
  std::memcpy(&all, &state, sizeof state);
  std::memcpy(to, &all, sizeof all);
}

template <Prim Kind>
struct Kernels {
  using Fold = scalar::Fold<Kind>;
  using State = typename Fold::State;

  static State at(const Input& in, std::size_t i) {
    return unpacked<State>(in.at<scalar::wide>(i));
  }

  static void start(FoldState& state) { pack(Fold::start(), &state); }
  static void merge(FoldState& state, const FoldState& other) {
    pack(Fold::merge(unpacked<State>(&state), unpacked<State>(&other)), &state);
  }
  static void state_of_each(void* out, const Input* in, std::size_t n) {
    using Sink = scalar::Adding<Kind, double, true>;
    using Second = std::conditional_t<detail::takes_mask(Kind), std::uint8_t, double>;
    for (std::size_t i = 0; i < n; ++i) {
      typename Sink::run run{};
      Sink::start(&run);
      Sink::add(&run, 0, *in[0].at<double>(i), *in[1].at<Second>(i), false);
      Sink::flush(&run, 0);
      pack(Sink::state(&run), static_cast<scalar::wide*>(out) + i);
    }
  }
  static void merge_each(void* out, const Input* in, std::size_t n) {
    for (std::size_t i = 0; i < n; ++i)
      pack(Fold::merge(at(in[0], i), at(in[1], i)), static_cast<scalar::wide*>(out) + i);
  }

  template <Prim Result>
  static void read(const FoldState& state, void* out) {
    const auto result = scalar::Finish<Kind, Result>::of(unpacked<State>(&state));
    std::memcpy(out, &result, sizeof result);
  }
  template <Prim Result>
  static void finish_each(void* out, const Input* in, std::size_t n) {
    using Finish = scalar::Finish<Kind, Result>;
    const Input states = in[0];
    for (std::size_t i = 0; i < n; ++i)
      static_cast<decltype(Finish::of(State{}))*>(out)[i] = Finish::of(at(states, i));
  }

  static constexpr StateKernels all() {
    StateKernels kernels{sizeof(State), start, merge, {}, nullptr, merge_each, {}};
    if constexpr (detail::fold_info(Kind).terms == detail::Terms::float64)
      kernels.state_of_each = state_of_each;
#define LANEFOLD_RESULT(name)                                                      \
  if constexpr (scalar::HasResult<Kind, Prim::name>) {                             \
    kernels.read[detail::result_row(Prim::name)] = read<Prim::name>;               \
    kernels.finish_each[detail::result_row(Prim::name)] = finish_each<Prim::name>; \
  }
#include "ir/sinks.def"
    return kernels;
  }
};

void move_each(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    pack(lf_extreme_moved(unpacked<scalar::lf_extreme>(in[0].at<scalar::wide>(i)),
                          *in[1].at<scalar::i64>(i), 1),
         static_cast<scalar::wide*>(out) + i);
  }
}

}  // namespace

const StateKernels& state_kernels(Prim kind) {
  static constexpr std::array all{
#define LANEFOLD_FOLD(name, ...) Kernels<Prim::fold_##name>::all(),
#include "ir/sinks.def"
  };
  return all[detail::fold_row(kind)];
}

MapKernel find_state_kernel(const detail::Stage& stage, const detail::Instruction& instruction) {
  if (instruction.prim == Prim::moved) return move_each;
  const StateKernels& kernels = state_kernels(fold_of(stage, instruction));
  if (instruction.prim == Prim::state_of) return kernels.state_of_each;
  if (instruction.prim == Prim::merge) return kernels.merge_each;
  return kernels
      .finish_each[result_row(static_cast<Prim>(stage.code[instruction.args[2]].immediate))];
}

}  // namespace lanefold::cpu
