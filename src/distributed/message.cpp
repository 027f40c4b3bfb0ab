#include "distributed/message.hpp"

#include <cstring>
#include <new>

#include "ir/fail.hpp"
#include "lanefold/mpi/ranks.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

constexpr std::size_t longest_text = 1500;
static_assert(longest_text + 256 < Message::failure_words * sizeof(std::int64_t));

/// A packed message starts with its length, so that joining two needs nothing but their addresses.
std::size_t length_at(const void* packed) {
  std::size_t length = 0;
  std::memcpy(&length, packed, sizeof length);
  return length;
}

Message message_at(const void* packed) {
  Wire::Words words(length_at(packed));
  std::memcpy(words.data(), packed, words.size() * sizeof(std::int64_t));
  return Message::unpack(std::move(words));
}

std::string ranks_of(const Message& message) {
  if (message.first_rank == message.last_rank) return join("rank ", message.first_rank);
  return join("ranks ", message.first_rank, " to ", message.last_rank);
}

Message joined(Message both, Message later) {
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
    return Failure{kind, join(prefix, error.what()).substr(0, longest_text)};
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

Message Message::unpack(Wire::Words words) {
  Wire wire(std::make_shared<const Wire::Words>(std::move(words)));
  std::size_t length = 0;
  Message message;
  wire(length, message);
  if (message.failure) throw Error(message.failure->code, message.failure->text);
  message.accumulation.place = &Access::backend(Device());
  return message;
}

Wire::Words Message::pack(std::size_t length, Wire::Words room) {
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
void join_messages(const void* earlier, void* later) noexcept {
  const std::size_t length = length_at(later);
  Wire::Words words;
  try {
    Message first = message_at(earlier);
    words = joined(std::move(first), message_at(later)).pack(length);
  } catch (const std::exception&) {
    // There may be no memory for a whole message, and a failure is read from its first words.
    words = Message{.failure = Failure::current()}.pack(Message::failure_words);
    words.front() = static_cast<std::int64_t>(length);
  }
  std::memcpy(later, words.data(), words.size() * sizeof(std::int64_t));
}

}  // namespace lanefold::detail
