#include "mapped_inputs.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <tuple>

#include "commands.hpp"

namespace lanefold::cli {

/// Memory in which a bus error means that a file has shrunk. The signal's handler may look at any
/// watch at any time, so they are reused and never freed.
struct MappedInputs::Watch {
  std::atomic_flag is_taken;
  /// Odd while `begin` and `bytes` are those of a live array.
  std::atomic<std::uint64_t> version = 0;
  std::atomic<char*> begin = nullptr;
  std::atomic<std::size_t> bytes = 0;
  std::atomic<bool> has_shrunk = false;
  std::string complaint;
  Watch* next = nullptr;
};

namespace {

using Watch = MappedInputs::Watch;

constexpr std::size_t most_bytes_waited_for = std::size_t{256} << 20;

const std::size_t page_bytes = sysconf(_SC_PAGESIZE);
std::atomic<Watch*> watches = nullptr;
std::atomic_flag has_complained;

std::string shrinking_of(const io::Reader& file) {
  return file.path().string() + ": the file shrank while it was being read";
}

// Every thread that reads the file may come here.
void on_bus_error(int signal, siginfo_t* cause, void* /*context*/) {
  const auto* address = static_cast<const char*>(cause->si_addr);
  for (Watch* watch = watches; watch != nullptr; watch = watch->next) {
    const std::uint64_t version = watch->version;
    char* const begin = watch->begin;
    const std::size_t bytes = watch->bytes;
    if (version % 2 == 0 || watch->version != version || address < begin ||
        address >= begin + bytes)
      continue;
    watch->has_shrunk = true;
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(begin) % page_bytes;
    if (bytes <= most_bytes_waited_for &&
        mmap(begin - lead, lead + bytes, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
             0) != MAP_FAILED) {
      return;
    }
    while (has_complained.test_and_set()) pause();
    std::ignore = write(STDERR_FILENO, watch->complaint.data(), watch->complaint.size());
    _exit(static_cast<int>(ExitStatus::error));
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

Watch* take_watch() {
  for (Watch* watch = watches; watch != nullptr; watch = watch->next) {
    if (!watch->is_taken.test_and_set()) return watch;
  }
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);

  auto* const watch = new Watch;
  watch->is_taken.test_and_set();
  watch->next = watches;
  while (!watches.compare_exchange_weak(watch->next, watch)) {
  }
  return watch;
}

}  // namespace

MappedInputs::~MappedInputs() {
  for (const Input& input : inputs_) {
    ++input.watch->version;
    input.watch->is_taken.clear();
  }
}

AnyArray MappedInputs::add(const io::Reader& file, const Dims& start, const Shape& extent) {
  AnyArray array = file.map(start, extent);
  Watch* const watch = take_watch();
  watch->begin = static_cast<char*>(array.data());
  watch->bytes = array.size() * itemsize(array.dtype());
  watch->has_shrunk = false;
  watch->complaint = failure_line(shrinking_of(file));
  inputs_.push_back({&file, array, watch});
  ++watch->version;
  return array;
}

void MappedInputs::check() const {
  for (const Input& input : inputs_) {
    if (input.watch->has_shrunk) throw Error(ErrorCode::io, shrinking_of(*input.file));
    // What a file has lost of its last page reads as zeros with no signal.
    input.file->check_length();
  }
}

}  // namespace lanefold::cli
