// Loads by index, and the checks of their indices. See Prim::fetch, Prim::checked and
// ir/faults.hpp.

#ifdef __CUDA_ARCH__
// No pass stores to memory that it fetches from, so these loads may be moved past its stores.
#define LF_FETCH(at) __ldg(at)

// A predicated store, since a branch would keep a thread's loads from being in flight together.
LF_FN void lf_report(bool fails, u64 report, i64 value, i64 bound) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.v2.u64 [%1], {%2, %3}; }"
               :
               : "r"((u32)fails), "l"(report), "l"(value), "l"(bound));
}
#else
#define LF_FETCH(at) (*(at))

LF_FN void lf_report(bool fails, u64 report, i64 value, i64 bound) {
  if (fails) *(LF_GLOBAL long2*)(size_t)report = (long2)(value, bound);
}
#endif

#define lf_fetch(Bits, offset, address) \
  LF_FETCH((const LF_GLOBAL Bits*)(size_t)(address) + (offset))

#define LF_CHECKED(Type, Bits)                                       \
  LF_FN Type lf_checked_##Type(Type value, Type bound, u64 report) { \
    const bool fails = (Bits)value >= (Bits)bound;                   \
    lf_report(fails, report, value, bound);                          \
    return fails ? 0 : value;                                        \
  }
LF_CHECKED(i32, u32)
LF_CHECKED(i64, u64)
