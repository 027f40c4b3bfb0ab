// The collectives that the core asks for, on MPI's C interface.
#include "lanefold/mpi.hpp"

#include <string>

#include "lanefold/mpi.h"
#include "lanefold/mpi/ranks.hpp"

namespace lanefold {
namespace {

/// MPI returns errors only where the program has asked for that; by default it ends the job.
void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(ErrorCode::driver, "mpi: " + std::string(text.data(), length));
}

template <class Query, class... Arguments>
int ask(Query query, Arguments... arguments) {
  int answer = 0;
  check(query(arguments..., &answer));
  return answer;
}

/// Frees an MPI object at the end of its scope.
template <class Handle, int (*Free)(Handle*)>
struct Held {
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  template <class Create, class... Arguments>
  explicit Held(Create create, Arguments... arguments) {
    check(create(arguments..., &handle));
  }
  ~Held() { Free(&handle); }

  Handle handle{};
};

class Communicator final : public detail::Ranks {
 public:
  /// Throws unless collectives can run on `handle`.
  static Communicator checked(const std::string& caller, MPI_Comm handle) {
    const auto refuse = [&caller](bool refused, const char* why) {
      if (refused) throw Error(ErrorCode::invalid_argument, caller + ": " + why);
    };
    refuse(ask(MPI_Initialized) == 0 || ask(MPI_Finalized) != 0,
           "call it between MPI_Init and MPI_Finalize");
    refuse(handle == MPI_COMM_NULL, "the communicator is null");
    refuse(ask(MPI_Comm_test_inter, handle) != 0, "an intercommunicator has no order of ranks");
    return Communicator(handle);
  }

  void maximum(Words words) override {
    check(MPI_Allreduce(MPI_IN_PLACE, words.data(), length(words), MPI_INT64_T, MPI_MAX, handle_));
  }
  void broadcast(Words words, int root) override {
    check(MPI_Bcast(words.data(), length(words), MPI_INT64_T, root, handle_));
  }
  void reduce(Words own, Words all) override { join(MPI_Reduce, own, all, 0); }
  void exclusive_scan(Words own, Words before) override { join(MPI_Exscan, own, before); }

 private:
  explicit Communicator(MPI_Comm handle)
      : Ranks(ask(MPI_Comm_rank, handle), ask(MPI_Comm_size, handle)), handle_(handle) {}

  static int length(Words words) { return static_cast<int>(words.size()); }

  /// A message is one element of its own type, so that MPI cannot cut it into pieces.
  template <class Collective, class... Root>
  void join(Collective collective, Words own, Words result, Root... root) {
    Held<MPI_Datatype, MPI_Type_free> type(MPI_Type_contiguous, length(own), MPI_INT64_T);
    check(MPI_Type_commit(&type.handle));
    MPI_User_function* function = [](void* earlier, void* later, int* count, MPI_Datatype*) {
      if (*count > 0) detail::join_messages(earlier, later);
    };
    const Held<MPI_Op, MPI_Op_free> op(MPI_Op_create, function, /*commute=*/0);
    check(collective(own.data(), result.data(), 1, type.handle, op.handle, root..., handle_));
  }

  MPI_Comm handle_;
};

detail::MakeRanks maker_of(MPI_Comm handle) {
  return [handle] { return std::make_unique<Communicator>(Communicator::checked("mpi", handle)); };
}

}  // namespace

Accumulator mpi::merge(MPI_Comm communicator, const Accumulator& own) {
  Communicator ranks = Communicator::checked("mpi::merge", communicator);
  return detail::merge_over(ranks, own);
}

std::array<AnyArray, 2> detail::mpi_offset(MPI_Comm communicator, const Stream* stream,
                                           const AnyExpr& x, const ScanOptions& options) {
  Communicator ranks = Communicator::checked("mpi::offset", communicator);
  return offset_over(ranks, stream, x, options);
}

}  // namespace lanefold

lanefold_status lanefold_mpi_merge(MPI_Comm communicator, const lanefold_accumulator* own,
                                   lanefold_accumulator** out) {
  return lanefold::detail::merge_handles(lanefold::maker_of(communicator), own, out);
}

lanefold_status lanefold_mpi_offset(MPI_Comm communicator, const lanefold_stream* stream,
                                    const lanefold_expr* x, const lanefold_options* options,
                                    lanefold_expr** out) {
  return lanefold::detail::offset_handles(lanefold::maker_of(communicator), stream, x, options,
                                          out);
}
