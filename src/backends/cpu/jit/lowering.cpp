// The order of a loop's work. Each output and reduction takes a vector in turn, and values are
// computed just before their first use, so that few are alive at once.
#include "backends/cpu/jit/lowering.hpp"

#include <algorithm>

#include "backends/cpu/jit/loop.hpp"
#include "backends/cpu/jit/reducer.hpp"
#include "backends/cpu/kernel.hpp"

namespace lanefold::cpu::jit {
namespace {

/// A turn is unrolled to this many instructions, which hides the loop's own.
constexpr std::size_t shortest_body = 48;
constexpr int most_chains = 4;

class Lowering {
 public:
  Lowering(const Source& source, Vectors& vectors)
      : source_(source), v_(vectors), elements_(source, vectors), group_(elements_.fewest_lanes()) {
    int words = 0;
    reducers_.reserve(source.reductions.size());
    for (const Reduction& reduction : source.reductions)
      words += reducers_.emplace_back(reduction, elements_, v_).words();
    int chains = most_chains;
    while (chains > 1 && chains * words > v_.code.registers() / 2) chains /= 2;
    for (Reducer& reducer : reducers_) reducer.start(chains);
  }

  void lower_body() {
    enter(body);
    int& lanes = v_.code.body_lanes;
    do {
      for (const int end = std::max(2 * lanes, group_); lanes < end; lanes += group_)
        lower_group(lanes, false);
    } while (lanes < static_cast<int>(tile_padding) && v_.code.blocks[body].size() < shortest_body);
  }

  void lower_reductions(int reduced_home) {
    if (reducers_.empty()) return;
    enter(tail);
    v_.code.tail_lanes = group_;
    lower_group(0, true);
    enter(finish);
    Address word{Address::Base::frame, reduced_home};
    for (Reducer& reducer : reducers_) {
      for (const Vec found : reducer.finish()) {
        v_.store(word, found);
        word.offset += sizeof(Reduced) / 2;
      }
    }
  }

 private:
  struct Write {
    Address address;
    Vec value;
    bool may_stream;
  };

  void enter(Block block) {
    v_.enter(block);
    elements_.forget();
  }

  void lower_group(int first, bool partly) {
    for (int lane = first; lane < first + group_; lane += v_.lanes(8)) {
      for (std::size_t output = 0; output < source_.outputs.size(); ++output) {
        lower_output(output, lane);
        if (!source_.in_place) write();
      }
      for (Reducer& reducer : reducers_) {
        if (lane % reducer.lanes() == 0) reducer.add(lane, partly);
      }
    }
    // In place, any value of the group may still have been read from an input until here.
    write();
  }

  void lower_output(std::size_t index, int lane) {
    const Source::Output& output = source_.outputs[index];
    const int size = size_of(elements_[output.values[0]].type);
    if (lane % v_.lanes(size) != 0) return;
    const int scale = output.values[1] < 0 ? size : 2 * size;
    Address address{Address::Base::pointer, lane * scale,
                    static_cast<int>(source_.inputs.size() + index), scale};
    const Vec first = elements_.number(output.values[0], lane);
    if (output.values[1] < 0) return writes_.push_back({address, first, output.may_stream});
    for (const Vec pairs : v_.interleave(size, first, elements_.number(output.values[1], lane))) {
      writes_.push_back({address, pairs, output.may_stream});
      address.offset += v_.code.vector_bytes();
    }
  }

  void write() {
    // A value that is just an input must be read before an earlier write replaces it.
    for (Write& each : writes_) {
      if (v_.values[each.value].home) each.value = v_.emit(Opcode::move, each.value);
    }
    for (const Write& each : writes_) v_.store(each.address, each.value, each.may_stream);
    writes_.clear();
  }

  const Source& source_;
  Vectors& v_;
  Elements elements_;
  int group_;  ///< elements that are lowered together
  std::vector<Reducer> reducers_;
  std::vector<Write> writes_;
};

}  // namespace

void lower(const Source& source, int reduced_home, Vectors& vectors) {
  Lowering lowering(source, vectors);
  lowering.lower_body();
  lowering.lower_reductions(reduced_home);
}

}  // namespace lanefold::cpu::jit
