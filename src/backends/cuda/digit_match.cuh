// What a radix sort needs of a warp. See gpu/order/radix.h.

#define LF_MARKS 1
#define lf_warp_barrier __syncwarp
#define lf_count_bits __popc

// A bit for each lane that `exists` and has this lane's digit. A vote on each bit is faster than
// the instruction that matches whole values.
LF_FN u32 lf_same_digit(u32 digit, bool exists, u32* marks) {
  u32 peers = LF_MASKED ? __ballot_sync(~0u, exists) : ~0u;
#pragma unroll
  for (u32 bit = 1; bit < LF_RADIX; bit *= 2) {
    u32 alike;
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;\n"
        "vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
        : "=r"(alike)
        : "r"(digit), "r"(bit));
    peers &= alike;
  }
  return peers;
}
