// The collectives of a call. The first tells every rank whether to go on, and with messages of what
// length. If some rank must then find more memory, a second tells whether it did. From then on a
// failure travels in the messages, so no rank leaves another waiting.
#include <algorithm>
#include <functional>
#include <limits>

#include "distributed/message.hpp"
#include "ir/fail.hpp"
#include "lanefold/mpi/ranks.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

/// MPI counts the bytes of a type in an int.
constexpr std::int64_t most_words = std::numeric_limits<int>::max() / sizeof(std::int64_t);

// The words of an agreement, of which each rank learns the largest.
enum : std::size_t {
  failed,  ///< how many ranks there are from the first that failed to the end
  merges,
  offsets,
  release,
  negated_release,
  negated_room,  ///< for a message, in the memory that the rank has taken
  frame_words,   ///< of a message without its results
  result_count,
  /// Each result's words. They are kept apart because a result of no elements has other steps, so
  /// a joined message can be longer than any rank's. Results past the last place share places.
  result_words,
  agreement_words = result_words + 32
};
using Agreement = std::array<std::int64_t, agreement_words>;

std::size_t place_of_result(std::size_t index) {
  return result_words + index % (agreement_words - result_words);
}

template <class... Values>
std::int64_t words_in(Values&&... values) {
  Wire wire;
  wire(values...);
  return std::ssize(std::move(wire).written());
}

Agreement proposal(Message& own) {
  Agreement words{};
  words[own.totals ? offsets : merges] = 1;
  words[release] = static_cast<std::uint32_t>(std::hash<std::string_view>{}(version()));
  words[negated_release] = -words[release];
  words[frame_words] = words_in(std::size_t{}, Message{.totals = own.totals});
  std::vector<Partial>& results = own.accumulation.partials;
  words[result_count] = std::ssize(results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::int64_t& longest = words[place_of_result(i)];
    longest = std::max(longest, words_in(results[i]));
  }
  return words;
}

/// If any rank has failed, throws the failure of the first.
void agree(Ranks& ranks, Agreement& words, const std::optional<Failure>& own) {
  words[failed] = own ? ranks.size() - ranks.rank() : 0;
  ranks.maximum(words);
  if (words[failed] == 0) return;
  Wire::Words packed = Message{.failure = own}.pack(Message::failure_words);
  ranks.broadcast(packed, ranks.size() - static_cast<int>(words[failed]));
  Message::unpack(std::move(packed));
}

std::int64_t length_of(const Agreement& words) {
  std::int64_t length = words[frame_words];
  for (std::int64_t i = 0; i < words[result_count]; ++i) length += words[place_of_result(i)];
  return std::max<std::int64_t>(length, Message::failure_words);
}

std::int64_t agreed_length(std::string_view caller, const Agreement& words) {
  if (words[release] != -words[negated_release])
    fail(ErrorCode::invalid_argument, caller, ": the ranks run different releases of lanefold");
  if (words[merges] != 0 && words[offsets] != 0)
    fail(ErrorCode::invalid_argument, "mpi: some ranks call merge, and others offset");
  const std::int64_t length = length_of(words);
  if (length > most_words) {
    fail(ErrorCode::out_of_memory, caller, ": the states take ", length * sizeof(std::int64_t),
         " bytes, and a message holds less than 2 GiB; ask for fewer lines at a time");
  }
  return length;
}

/// The memory for one exchange of messages, which is taken while a failure can still be told.
struct Buffers {
  void reserve(std::size_t length) {
    // MPI takes buffers of its own, and ends the job or leaves the others waiting if it gets none.
    constexpr std::size_t messages_in_mpi = 4;
    *this = {};
    own.reserve(length);
    joined.reserve(length);
    for_mpi.reserve(messages_in_mpi * length);
  }

  Wire::Words own;
  Wire::Words joined;
  Wire::Words for_mpi;
};

/// This rank's message, which `fill` completes, and room for another, at the length that suits all
/// ranks.
Buffers agreed_buffers(std::string_view caller, Ranks& ranks,
                       const std::function<void(Message&)>& fill) {
  // This holds the usual results, so that a rank without any rarely needs more.
  constexpr std::int64_t least_room = 2048;
  Message own{ranks.rank(), ranks.rank()};
  Buffers buffers;
  Agreement words{};
  const auto together = [&](const auto& step) {
    std::optional<Failure> failure;
    try {
      step();
    } catch (const std::exception&) {
      buffers = {};
      failure = Failure::current(join(caller, ": on rank ", ranks.rank(), ": "));
    }
    agree(ranks, words, failure);
  };

  together([&] {
    fill(own);
    words = proposal(own);
    const std::int64_t room = std::clamp(length_of(words), least_room, most_words);
    buffers.reserve(room);
    words[negated_room] = -room;
  });
  const std::int64_t length = agreed_length(caller, words);
  if (length > -words[negated_room]) together([&] { buffers.reserve(length); });
  buffers.own = own.pack(length, std::move(buffers.own));
  buffers.joined.resize(length);
  buffers.for_mpi = Wire::Words();
  return buffers;
}

}  // namespace

Accumulator merge_over(Ranks& ranks, const Accumulator& own) {
  Buffers buffers = agreed_buffers("mpi::merge", ranks, [&own](Message& message) {
    message.accumulation = Accumulation::of(own);
    message.accumulation.move_to(&Access::backend(Device()));
  });
  // MPI does not promise that an all-reduce gives every rank the same bits.
  ranks.reduce(buffers.own, buffers.joined);
  ranks.broadcast(buffers.joined, 0);
  return Message::unpack(std::move(buffers.joined)).accumulation.as_accumulator();
}

std::array<AnyArray, 2> offset_over(Ranks& ranks, const Stream* stream, const AnyExpr& x,
                                    const ScanOptions& options) {
  Buffers buffers = agreed_buffers(
      "mpi::offset", ranks, [&](Message& message) { message.totals.emplace(stream, x, options); });
  Wire::Words& all = buffers.own;
  Wire::Words& before = buffers.joined;
  ranks.exclusive_scan(all, before);
  const int last = ranks.size() - 1;
  if (ranks.rank() == last && last > 0) join_messages(before.data(), all.data());
  ranks.broadcast(all, last);
  const Totals total = *Message::unpack(std::move(all)).totals;
  return {ranks.rank() == 0 ? total.result_of_nothing()
                            : Message::unpack(std::move(before)).totals->result(),
          total.result()};
}

void fail_over(Ranks& ranks, const Error& reason) {
  agreed_buffers("mpi", ranks, [&reason](Message& /*message*/) { throw reason; });
  __builtin_unreachable();
}

}  // namespace lanefold::detail
