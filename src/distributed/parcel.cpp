#include "distributed/parcel.hpp"

#include <cstring>
#include <new>

#include "ir/fail.hpp"
#include "lanefold/mpi/ranks.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

constexpr std::size_t longest_message = 1500;
static_assert(longest_message + 256 < Parcel::failure_words * sizeof(std::int64_t));

/// A packed parcel starts with its length, so that joining two needs nothing but their addresses.
std::size_t length_at(const void* packed) {
  std::size_t length = 0;
  std::memcpy(&length, packed, sizeof length);
  return length;
}

Parcel parcel_at(const void* packed) {
  Wire::Words words(length_at(packed));
  std::memcpy(words.data(), packed, words.size() * sizeof(std::int64_t));
  return Parcel::unpack(std::move(words));
}

std::string ranks_of(const Parcel& parcel) {
  if (parcel.first_rank == parcel.last_rank) return join("rank ", parcel.first_rank);
  return join("ranks ", parcel.first_rank, " to ", parcel.last_rank);
}

Parcel joined(Parcel both, Parcel later) {
  const std::string caller = join(both.totals ? "mpi::offset: " : "mpi::merge: ", ranks_of(later),
                                  " cannot follow ", ranks_of(both));
  if (both.last_rank + 1 != later.first_rank) {
    fail(ErrorCode::driver, caller,
         ": MPI is set to an algorithm that does not keep the order of the ranks");
  }
  both.last_rank = later.last_rank;
  if (both.totals) both.totals->append(caller, *later.totals);
  both.accumulation.append(caller, nullptr, std::move(later.accumulation));
  return both;
}

}  // namespace

Failure Failure::current(std::string_view prefix) {
  const auto of = [prefix](ErrorCode kind, const std::exception& error) {
    return Failure{kind, join(prefix, error.what()).substr(0, longest_message)};
  };
  try {
    throw;
  } catch (const Error& error) {
    return of(error.code(), error);
  } catch (const std::bad_alloc& error) {
    return of(ErrorCode::out_of_memory, error);
  } catch (const std::exception& error) {
    return of(ErrorCode::driver, error);
  }
}

Parcel Parcel::unpack(Wire::Words words) {
  Wire wire(std::make_shared<const Wire::Words>(std::move(words)));
  std::size_t length = 0;
  Parcel parcel;
  wire(length, parcel);
  if (parcel.failure) throw Error(parcel.failure->code, parcel.failure->message);
  parcel.accumulation.place = &Access::backend(Device());
  return parcel;
}

Wire::Words Parcel::pack(std::size_t length, Wire::Words room) {
  Wire wire(std::move(room));
  wire(length, *this);
  Wire::Words words = std::move(wire).written();
  if (words.size() > length) {
    fail(ErrorCode::out_of_memory, "mpi: the states of ", ranks_of(*this), " take ", words.size(),
         " words, and the ranks agreed on ", length);
  }
  words.resize(length);
  return words;
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory even for the failure, the job must end.
void join_parcels(const void* earlier, void* later) noexcept {
  const std::size_t length = length_at(later);
  Wire::Words words;
  try {
    Parcel first = parcel_at(earlier);
    words = joined(std::move(first), parcel_at(later)).pack(length);
  } catch (const std::exception&) {
    // There may be no memory for a whole parcel, and a failure is read from its first words.
    words = Parcel{.failure = Failure::current()}.pack(Parcel::failure_words);
    words.front() = static_cast<std::int64_t>(length);
  }
  std::memcpy(later, words.data(), words.size() * sizeof(std::int64_t));
}

}  // namespace lanefold::detail
