#include "lanefold/binding.hpp"

#include "ir/interrupt.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {

Interruptible::Interruptible(void (*check)()) : outer_(exchange_interrupt_check(check)) {}
Interruptible::~Interruptible() { exchange_interrupt_check(outer_); }

void synchronize_all_streams(const Device& device) {
  Access::backend(device).synchronize_all_streams();
}

}  // namespace lanefold::detail
