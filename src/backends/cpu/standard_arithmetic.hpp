#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace lanefold::cpu {

/// While it lives, the thread rounds to nearest, keeps subnormals and traps nothing, whatever the
/// calling program has set. <cfenv> would cost more than a small pass does.
class StandardArithmetic {
 public:
  StandardArithmetic() {
    if (differs()) set(standard);
  }
  ~StandardArithmetic() {
    if (differs()) set(callers_);
  }

 private:
#if defined(__x86_64__)
  using Control = unsigned;
  static constexpr Control standard = 0x1f80;
  static constexpr Control status_flags = 0x3f;
  static Control get() { return _mm_getcsr(); }
  static void set(Control control) { _mm_setcsr(control); }
#elif defined(__aarch64__)
  using Control = std::uint64_t;
  static constexpr Control standard = 0;
  static constexpr Control status_flags = 0;
  static Control get() {
    Control control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    return control;
  }
  static void set(Control control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }
#else
#error "lanefold builds for x86-64 and AArch64 only"
#endif

  [[nodiscard]] bool differs() const { return (callers_ & ~status_flags) != standard; }
  Control callers_ = get();
};

}  // namespace lanefold::cpu
