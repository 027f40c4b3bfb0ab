// Each chunk of a segment has a table of its own, and a second round merges the tables in order.
// Where large tables leave too few chunks, threads share one: each reads all of the chunk, and
// takes its own labels. A slot then still gets the same elements in the same order.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <vector>

#include "backends/cpu/fold/column_kernels.hpp"
#include "backends/cpu/groups/group_runner.hpp"
#include "backends/cpu/groups/slot_kernels.hpp"
#include "backends/cpu/real_types.hpp"
#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/scan/prefix_kernels.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;

/// The most elements that are added at a time.
constexpr std::size_t batch = 2048;
/// Vectors add this many elements with one label sooner than a slot does.
constexpr std::size_t alike_block = 256;
/// Slots are prefetched this many at a time, and far enough ahead to come from main memory.
constexpr std::size_t prefetched_slots = 32;
constexpr std::size_t slots_ahead = 128;
/// Threads that share a table take turns at this many labels.
constexpr int stripe_bits = 8;
constexpr std::int64_t stripe = 1 << stripe_bits;

constexpr auto counting = [] {
  std::array<std::int32_t, batch + tile_padding> all{};
  std::iota(all.begin(), all.end(), 0);
  return all;
}();

bool are_alike(const std::int32_t* labels) {
  if (labels[alike_block - 1] != labels[0] || labels[alike_block / 2] != labels[0]) return false;
  std::int32_t differences = 0;
  for (std::size_t i = 0; i < alike_block; ++i) differences |= labels[i] ^ labels[0];
  return differences == 0;
}

/// The elements that a thread has picked for its labels.
struct Picked {
  std::array<std::int32_t, batch + 2 * tile_padding> labels;
  std::array<std::int32_t, batch + 2 * tile_padding> offsets;
  std::array<std::array<std::uint64_t, batch + 2 * tile_padding>, 2> operands;
  std::array<std::uint8_t, batch + 2 * tile_padding> keep;
};

class GroupedTables final : public detail::Kernel {
 public:
  GroupedTables(const Pass& pass, std::optional<Isa> target)
      : groups_(pass.grouping->count),
        label_(pass.grouping->label),
        segments_(pass.segments()),
        length_(pass.segment_length()),
        body_(body_over(pass, pass.shape.rank()), false, readers_of(pass), tiling_of(pass),
              target) {
    const auto counts = [&pass](const detail::Fold& fold) { return only_counts(pass, fold); };
    const bool all_count = std::ranges::all_of(pass.folds, counts);
    for (std::size_t i = 0; i < pass.folds.size(); ++i) {
      if (counts(pass.folds[i]) && !(all_count && i == 0)) {
        counts_.emplace_back(pass, i);
      } else {
        add_fold(pass, i);
      }
    }
    choose_sizes();
  }

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return table_bytes_ * (is_whole() ? adding().seats() : segments_ * chunks_);
  }
  [[nodiscard]] std::string method() const override { return body_.method(); }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    constexpr std::size_t body_home = detail::round_up(sizeof(Picked), 64);
    adding().share(body_home + body_.memory_bytes(), [&](std::byte* memory, std::size_t seat) {
      return [&, memory, seat,
              cursor = body_.begin(memory + body_home, arguments)](std::int64_t task) mutable {
        // The segments of a chunk follow each other, as they may share memory.
        const std::int64_t segment = task / shares_ % segments_;
        const std::int64_t chunk = task / shares_ / segments_;
        const Work work{is_whole() ? table_at(arguments, static_cast<std::int64_t>(seat), segment)
                                   : table_at(arguments, segment * chunks_ + chunk, segment),
                        static_cast<std::int32_t>(task % shares_),
                        *reinterpret_cast<Picked*>(memory)};
        add_chunk(cursor, work, chunk);
        if (is_whole()) finish(work.table, 0, groups_, false);
      };
    });
    if (!is_whole()) merge_tables(arguments);
  }

 private:
  struct Adder {
    SlotKernels kernels;
    decltype(ColumnKernels::add_tile) add_tile;
    const StateKernels* states;
    GroupStates out;
    std::array<int, 2> values;
    std::array<std::size_t, 2> sizes;
    std::array<CompressKernel, 2> compress;
    std::int64_t slot_home;
    std::int64_t state_home;
  };
  struct Table {
    const Arguments& arguments;
    std::byte* memory;
    std::int64_t segment;
  };
  struct Work {
    Table table;
    std::int32_t share;
    Picked& picked;
  };

  static Readers readers_of(const Pass& pass) {
    Readers readers{{pass.grouping->label}, {}, 1};
    for (const detail::Fold& fold : pass.folds) readers += {{fold.value, fold.second}, {}, 1};
    return readers;
  }

  void add_fold(const Pass& pass, std::size_t index) {
    const detail::Fold& fold = pass.folds[index];
    Adder adder{only_counts(pass, fold) ? counting_kernels()
                                        : find_slot_kernels(fold, pass.body.code[fold.value].type),
                find_column_kernels(fold, pass.body.code[fold.value].type).add_tile,
                &state_kernels(fold.kind),
                {pass, index},
                {fold.value, fold.second},
                {},
                {},
                slot_bytes_,
                state_bytes_};
    for (std::size_t k = 0; k < 2 && adder.values[k] >= 0; ++k) {
      adder.sizes[k] = itemsize(pass.body.code[adder.values[k]].type);
      adder.compress[k] = find_compress_kernel(adder.sizes[k]);
    }
    slot_bytes_ += static_cast<std::int64_t>(adder.kernels.slot_bytes);
    state_bytes_ += static_cast<std::int64_t>(adder.states->bytes);
    keeps_positions_ = keeps_positions_ || fold.indexed;
    adders_.push_back(adder);
  }

  void choose_sizes() {
    const std::int64_t enough = tuning::elements_per_slot * groups_;
    copy_bits_ =
        4 * groups_ * slot_bytes_ <= tuning::copied_slot_bytes && length_ >= 4 * enough ? 2 : 0;
    is_large_ = groups_ * slot_bytes_ > tuning::cached_slot_bytes;
    chunks_ =
        std::clamp<std::int64_t>(length_ / std::max(enough << copy_bits_, tuning::shortest_chunk),
                                 1, pieces(tuning::most_grouped_chunks, segments_));
    chunk_ = static_cast<std::int64_t>(detail::round_up(pieces(length_, chunks_), tile_padding));
    const std::size_t threads = helpers_for(segments_ * length_) + 1;
    if (is_large_) shares_ = std::bit_floor<std::size_t>(pieces(threads, segments_ * chunks_));
    // The label -1 has slots too, before the others.
    slots_ = (groups_ + 1) << copy_bits_;
    table_bytes_ =
        detail::round_up(slots_ * (slot_bytes_ + (spills_to_results() ? 0 : state_bytes_)),
                         detail::scratch_alignment);
  }

  /// Whether one task does all of a segment. A table then belongs to a thread.
  [[nodiscard]] bool is_whole() const { return chunks_ == 1 && shares_ == 1; }
  /// A large table never gets the label -1, so if it is the only one it needs no states.
  [[nodiscard]] bool spills_to_results() const { return is_large_ && chunks_ == 1; }
  [[nodiscard]] Tasks adding() const {
    return {segments_ * chunks_ * shares_, segments_ * (length_ + groups_)};
  }

  [[nodiscard]] Table table_at(const Arguments& arguments, std::int64_t index,
                               std::int64_t segment) const {
    return {arguments, arguments.scratch + index * table_bytes_, segment};
  }
  [[nodiscard]] Slots slots_of(const Table& table, const Adder& adder) const {
    Slots all = Slots{table.memory + adder.slot_home, slot_bytes_,
                      table.memory + slots_ * slot_bytes_, spills_to_results() ? 0 : state_bytes_}
                    .from(std::int64_t{1} << copy_bits_);
    if (!spills_to_results()) {
      all.states += adder.state_home;
      return all;
    }
    all.states = reinterpret_cast<std::byte*>(adder.out.at(table.arguments, table.segment, 0));
    all.state_stride = adder.out.step() * std::int64_t{sizeof(scalar::wide)};
    return all;
  }

  void start(const Work& work) const {
    if (!is_large_) {
      for (const Adder& adder : adders_)
        adder.kernels.start(slots_of(work.table, adder).from(-(1 << copy_bits_)), slots_);
      return;
    }
    for (std::int64_t first = work.share * stripe; first < groups_; first += shares_ * stripe) {
      for (const Adder& adder : adders_)
        adder.kernels.start(slots_of(work.table, adder).from(first),
                            std::min(stripe, groups_ - first));
      checkpoint(first, first + shares_ * stripe);
    }
  }

  void add_chunk(Body::Cursor& cursor, const Work& work, std::int64_t chunk) const {
    start(work);
    const std::int64_t origin = work.table.segment * length_;
    const auto take = [&](const Input* values, std::int64_t first, std::size_t n) {
      for (std::size_t done = 0; done < n; done += batch)
        add_batch(work, {values, done, first - origin}, std::min(batch, n - done));
    };
    body_.run(cursor,
              {origin + chunk * chunk_, origin + std::min((chunk + 1) * chunk_, length_), 0, 0, 1},
              nullptr, take, Body::nothing);
  }

  /// The elements of a tile, from one of them on.
  struct Rest {
    const Input* values;
    std::size_t done;
    std::int64_t tile_position;

    [[nodiscard]] const std::byte* of(int value, std::size_t size) const {
      return value < 0 ? nullptr : static_cast<const std::byte*>(values[value].data) + done * size;
    }
    [[nodiscard]] Terms terms(const Adder& adder) const {
      return {of(adder.values[0], adder.sizes[0]), of(adder.values[1], adder.sizes[1]),
              tile_position + static_cast<std::int64_t>(done), counting.data()};
    }
  };

  /// Whole blocks with one label are added in vectors.
  void add_batch(const Work& work, const Rest& rest, std::size_t n) const {
    const auto* labels = reinterpret_cast<const std::int32_t*>(rest.of(label_, 4));
    const auto is_alike = [&](std::size_t at) {
      return at + alike_block <= n && are_alike(labels + at);
    };
    for (std::size_t first = 0, end = 0; first < n; first = end) {
      while (end < n && !is_alike(end)) end = std::min(end + alike_block, n);
      if (end > first && is_large_) {
        add_picked(work, {rest.values, rest.done + first, rest.tile_position}, end - first);
      } else if (end > first) {
        for (const Adder& adder : adders_) {
          adder.kernels.add(slots_of(work.table, adder), labels, 1 << copy_bits_, rest.terms(adder),
                            first, end);
        }
      } else {
        const std::int32_t label = labels[first];
        while (is_alike(end) && labels[end] == label) end += alike_block;
        if (owner_of(label, last_share()) == work.share)
          add_alike(work, {rest.values, rest.done + first, rest.tile_position}, label, end - first);
      }
    }
  }

  void add_alike(const Work& work, const Rest& rest, std::int64_t label, std::size_t n) const {
    for (const Adder& adder : adders_) {
      const Terms terms = rest.terms(adder);
      const std::array in{Input::of_tile(terms.x), Input::of_tile(terms.y)};
      FoldState state;
      adder.states->start(state);
      adder.add_tile(state, in.data(), terms.first, n);
      add_state(slots_of(work.table, adder).from(label << copy_bits_), *adder.states, state, n);
    }
  }

  [[nodiscard]] std::int32_t last_share() const { return static_cast<std::int32_t>(shares_ - 1); }
  /// The share that takes the label; none takes -1.
  static std::int32_t owner_of(std::int32_t label, std::int32_t last_share) {
    return (label >> stripe_bits & last_share) | label >> 31;
  }

  void add_picked(const Work& work, const Rest& rest, std::size_t n) const {
    const auto* labels = reinterpret_cast<const std::int32_t*>(rest.of(label_, 4));
    Picked& picked = work.picked;
    const std::int32_t last = last_share();
    const std::int32_t share = work.share;
    for (std::size_t block = 0; block < n; block += tile_padding) {
      const std::int32_t* from = labels + block;
      std::uint8_t* keep = picked.keep.data() + block;
      LANEFOLD_INDEPENDENT
      for (std::size_t i = 0; i < tile_padding; ++i) keep[i] = owner_of(from[i], last) == share;
    }
    const bool takes_all = std::memchr(picked.keep.data(), 0, n) == nullptr;
    std::size_t count = n;
    const auto pick = [&]<class T>(CompressKernel compress, void* to, const T* from) {
      if (takes_all || from == nullptr) return from;
      count = compress(to, Input::of_tile(from), Input::of_tile(picked.keep.data()), n);
      return static_cast<const T*>(to);
    };
    labels = pick(compress_labels_, picked.labels.data(), labels);
    if (count == 0) return;
    const std::int32_t* offsets =
        keeps_positions_ ? pick(compress_labels_, picked.offsets.data(), counting.data())
                         : counting.data();
    const bool spans_lines = 64 % slot_bytes_ != 0;
    // Labels that rise slowly, as sorted ones do, need no prefetching.
    const bool are_near = static_cast<std::size_t>(labels[count - 1] - labels[0]) < count;
    for (const Adder& adder : adders_) {
      const Terms all = rest.terms(adder);
      const Terms own{pick(adder.compress[0], picked.operands[0].data(), all.x),
                      pick(adder.compress[1], picked.operands[1].data(), all.y), all.first,
                      offsets};
      const Slots slots = slots_of(work.table, adder);
      // The first adder brings the others' slots into the cache too.
      const std::size_t each = &adder == &adders_.front() && !are_near ? prefetched_slots : count;
      for (std::size_t first = 0, fetched = 0; first < count; first += each) {
        for (; each < count && fetched < std::min(count, first + each + slots_ahead); ++fetched) {
          const std::byte* slot = slots.slots + labels[fetched] * slot_bytes_;
          __builtin_prefetch(slot);
          if (spans_lines) __builtin_prefetch(slot + slot_bytes_ - 1);
        }
        adder.kernels.add(slots, labels, 1, own, first, std::min(count, first + each));
      }
    }
  }

  void finish(const Table& table, std::int64_t first, std::int64_t end, bool merges) const {
    const std::int64_t copies = std::int64_t{1} << copy_bits_;
    for (; first < end; first += stripe) {
      for (std::int64_t copy = 0; copy < copies; ++copy) {
        const auto write = [&](auto kernel, const Adder& adder, const GroupStates& out) {
          kernel(slots_of(table, adder).from(first * copies + copy, copies),
                 std::min(stripe, end - first),
                 {out.at(table.arguments, table.segment, first), out.step(), merges || copy > 0});
        };
        for (const Adder& adder : adders_) write(adder.kernels.finish, adder, adder.out);
        for (const GroupStates& out : counts_) write(finish_counts, adders_.front(), out);
      }
      checkpoint(first, first + stripe);
    }
  }

  void merge_tables(const Arguments& arguments) const {
    const std::int64_t width = std::min(stripe, pieces(groups_, thread_count()));
    const std::int64_t blocks = pieces(groups_, width);
    // A merge takes as long as several elements.
    const Tasks tasks{segments_ * blocks, 8 * segments_ * chunks_ * slots_};
    tasks.share(0, [&](std::byte* /*memory*/, std::size_t /*seat*/) {
      return [&](std::int64_t task) {
        const std::int64_t segment = task / blocks;
        const std::int64_t first = task % blocks * width;
        for (std::int64_t chunk = 0; chunk < chunks_; ++chunk) {
          finish(table_at(arguments, segment * chunks_ + chunk, segment), first,
                 std::min(first + width, groups_), chunk > 0);
        }
      };
    });
  }

  std::int64_t groups_;
  int label_;
  std::int64_t segments_;
  std::int64_t length_;
  Body body_;
  CompressKernel compress_labels_ = find_compress_kernel(4);
  std::vector<Adder> adders_;
  std::vector<GroupStates> counts_;  ///< the folds that are read from the first adder's slots
  std::int64_t slot_bytes_ = 0;      ///< of all adders, side by side
  std::int64_t state_bytes_ = 0;
  int copy_bits_ = 0;
  bool keeps_positions_ = false;
  bool is_large_ = false;
  std::int64_t slots_ = 0;
  std::size_t table_bytes_ = 0;
  std::int64_t chunks_ = 1;  ///< of a segment
  std::int64_t chunk_ = 0;
  std::int64_t shares_ = 1;  ///< of a table; a power of two
};

}  // namespace

std::unique_ptr<detail::Kernel> make_grouped_tables(const Pass& pass, std::optional<Isa> target) {
  return std::make_unique<GroupedTables>(pass, target);
}

}  // namespace lanefold::cpu
