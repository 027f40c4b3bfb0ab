#include "mapped_inputs.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <tuple>

#include "blocks.hpp"
#include "commands.hpp"

namespace lanefold::cli {
namespace {

constexpr std::size_t most_bytes_waited_for = std::size_t{256} << 20;

std::atomic<MappedInputs*> current = nullptr;
std::atomic_flag has_complained;

std::string shrinking_of(const io::Reader& file) {
  return file.path().string() + ": the file shrank while it was being read";
}

}  // namespace

MappedInputs::MappedInputs() : page_bytes_(sysconf(_SC_PAGESIZE)) {
  current = this;
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &before_);
}

MappedInputs::~MappedInputs() {
  sigaction(SIGBUS, &before_, nullptr);
  current = nullptr;
}

AnyArray MappedInputs::add(const io::Reader& file, const Dims& start, const Shape& extent) {
  AnyArray array = file.map(start, extent);
  inputs_.push_back({&file, array, static_cast<char*>(array.data()),
                     array.size() * itemsize(array.dtype()), failure_line(shrinking_of(file))});
  return array;
}

void MappedInputs::check() const {
  if (const Input* input = shrunk_) throw Error(ErrorCode::io, shrinking_of(*input->file));
  // What a file has lost of its last page reads as zeros with no signal, but cannot be copied.
  for (const Input& input : inputs_) {
    const Shape shape = input.file->shape();
    if (input.bytes == 0) continue;
    std::ignore = input.file->read(position_of(detail::element_count(shape) - 1, shape),
                                   Shape(std::vector<int>(shape.rank(), 1)));
  }
}

// Every thread that reads the file may come here.
void MappedInputs::on_bus_error(int signal, siginfo_t* cause, void* /*context*/) {
  MappedInputs& self = *current;
  const auto* address = static_cast<const char*>(cause->si_addr);
  for (const Input& input : self.inputs_) {
    if (address < input.begin || address >= input.begin + input.bytes) continue;
    self.shrunk_ = &input;
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(input.begin) % self.page_bytes_;
    if (input.bytes <= most_bytes_waited_for &&
        mmap(input.begin - lead, lead + input.bytes, PROT_READ,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
      return;
    }
    while (has_complained.test_and_set()) pause();
    std::ignore = write(STDERR_FILENO, input.complaint.data(), input.complaint.size());
    _exit(static_cast<int>(ExitStatus::error));
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace lanefold::cli
