// A rank whose heap has no room for a message. This file replaces the program's operator new.
#include <cstdlib>

#include "mpi/world.hpp"

namespace {

constexpr std::int64_t lines = 10'000;
/// How many more allocations of a message's size succeed on this thread. Negative: all.
thread_local int large_ones_left = -1;
thread_local bool has_refused = false;

}  // namespace

void* operator new(std::size_t bytes) {
  const bool is_large = bytes >= lines * sizeof(std::int64_t);
  const bool refused = is_large && large_ones_left == 0;
  if (is_large && large_ones_left > 0) --large_ones_left;
  has_refused |= refused;
  void* memory = refused ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace lanefold::test {
namespace {

/// Lets the first and then the last rank run out of memory at each point of `call`, until it no
/// longer does.
void starve(const std::function<void()>& call) {
  for (const int starved : {0, rank_count() - 1}) {
    for (int allowed = 0, anywhere = 1; anywhere != 0; ++allowed) {
      has_refused = false;
      large_ones_left = own_rank() == starved ? allowed : -1;
      std::string message;
      try {
        call();
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
        message = error.what();
      }
      large_ones_left = -1;
      anywhere = has_refused ? 1 : 0;
      MPI_Allreduce(MPI_IN_PLACE, &anywhere, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
      EXPECT_TRUE(anywhere != 0 || allowed > 0);
      EXPECT_EQ(message.empty(), anywhere == 0) << allowed << " allocations on rank " << starved;
      EXPECT_EQ(message, of_first_rank(message));
    }
  }
}

TEST(Memory, EveryRankLearnsThatOneHasNoneForTheMessage) {
  const Array<int> x = eval(full<int>({2, lines}, 1));
  // The last rank's own message is short, so it learns late how much it needs.
  for (const bool is_empty : {false, own_rank() > 0 && own_rank() == rank_count() - 1}) {
    Accumulator own;
    if (!is_empty) own.update(sum(x, axis(0)));
    starve([&] { (void)mpi::merge(MPI_COMM_WORLD, own); });
  }
  starve([&] { (void)mpi::offset(MPI_COMM_WORLD, x, axis(0)); });
}

}  // namespace
}  // namespace lanefold::test
