// A scan of one value per thread, in a fixed order. Given: what backends/gpu/kernels/terms.h
// defines.

typedef int lf_scan_memory;
#define LF_SCAN_MEMORY(name) const lf_scan_memory name = 0

#if LF_LONG_CARRY
#define LF_BY_MEMBER(shuffle)                                                   \
  template <class... Rest>                                                      \
  LF_FN lf_carry shuffle(u32 mask, lf_carry c, Rest... rest) {                  \
    return {shuffle(mask, c.value, rest...), shuffle(mask, c.excess, rest...)}; \
  }
LF_BY_MEMBER(__shfl_sync)
LF_BY_MEMBER(__shfl_up_sync)
LF_BY_MEMBER(__shfl_xor_sync)
#endif

// For a whole warp, in subgroups of a power of two. Gives the total of the subgroup's earlier
// threads, and sets `whole` to that of all.
template <class Total>
LF_FN Total lf_scan_subgroup(Total own, Total* whole, int subgroup, lf_scan_memory = 0) {
  const int lane = LF_THREAD & (subgroup - 1);
  if (subgroup > 1) {
    own = lf_normal(own);
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      if (distance >= subgroup) break;
      const Total earlier = __shfl_up_sync(~0u, own, distance);
      if (lane >= distance) own = lf_join(earlier, own);
    }
    *whole = __shfl_sync(~0u, own, subgroup - 1, subgroup);
    own = __shfl_up_sync(~0u, own, 1);
  } else {
    *whole = own;
  }
  return lane == 0 ? lf_identity() : own;
}
