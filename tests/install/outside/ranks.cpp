// Succeeds if it is the only rank, and MPI gives it back its own total.
#include <lanefold/mpi.hpp>

int main() {
  MPI_Init(nullptr, nullptr);
  const auto [before, total] = lanefold::mpi::offset(MPI_COMM_WORLD, lanefold::Scalar<int>(7));
  MPI_Finalize();
  return before == 0 && total == 7 ? 0 : 1;
}
