#include "backends/cpu/jit/code_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <new>

#include "planner/pass.hpp"

namespace lanefold::cpu::jit {
namespace {

std::atomic<bool> forbidden = false;

}  // namespace

bool is_forbidden() { return forbidden; }

CodeMemory::CodeMemory(std::span<const std::uint8_t> code)
    : bytes_(detail::round_up(code.size(), static_cast<std::size_t>(sysconf(_SC_PAGESIZE)))),
      address_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (address_ == MAP_FAILED) throw std::bad_alloc();
  std::memcpy(address_, code.data(), code.size());
  if (mprotect(address_, bytes_, PROT_READ | PROT_EXEC) == 0) return;
  const bool is_shortage = errno == ENOMEM;
  munmap(address_, bytes_);
  if (is_shortage) throw std::bad_alloc();
  forbidden = true;
  throw Forbidden{};
}

CodeMemory::~CodeMemory() { munmap(address_, bytes_); }

}  // namespace lanefold::cpu::jit
