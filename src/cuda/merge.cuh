// Merges the threads' fold states in a fixed order, within one launch.

enum { lf_state_words = sizeof(lf_states) / sizeof(u64), lf_warps = LF_THREADS / 32 };

union lf_state_bits {
  lf_states states;
  u64 word[lf_state_words];
};

// For a whole warp, in teams of `lanes`, a power of two. Leaves each team's states in its first.
LF_FN void lf_merge_warp(lf_state_bits* own, int lanes) {
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    lf_state_bits other;
#pragma unroll
    for (int k = 0; k < lf_state_words; ++k)
      other.word[k] = __shfl_down_sync(~0u, own->word[k], distance);
    own->states = lf_merge(own->states, other.states);
  }
}

LF_FN void lf_merge_team(lf_states* states, int team) {
  lf_state_bits own;
  own.states = *states;
  lf_merge_warp(&own, team);
  *states = own.states;
}

// Whoever takes a later ticket sees what this group wrote before it took this one.
LF_FN u32 lf_take_ticket(u32* counter) {
  u32 ticket;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
               : "=r"(ticket)
               : "l"(counter), "r"(LF_GROUPS - 1)
               : "memory");
  return ticket;
}

// True for one thread, whose `states` and `digits` are then those of the whole grid. Each group
// leaves its own in the scratch and takes a ticket; the one with the last ticket merges them. The
// ticket counter starts at 0 and ends at 0.
LF_FN bool lf_merge_grid(const lf_arguments* a, lf_states* states, lf_digits digits) {
  __shared__ lf_state_bits of_warp[lf_warps];
  __shared__ bool is_last;
  u64* of_group = (u64*)LF_ADDRESS(LF_SCRATCH_WORD);
  lf_state_bits own;
  own.states = *states;
#if LF_EXACT_FOLDS > 0
  lf_join_copies(digits);
#endif
#pragma unroll 1
  for (bool final = LF_GROUPS == 1;; final = true) {
    lf_merge_warp(&own, 32);
    if (LF_THREAD % 32 == 0) of_warp[LF_THREAD / 32] = own;
    __syncthreads();
    if (lf_warp() == 0) {
      own = of_warp[LF_THREAD % lf_warps];
      lf_merge_warp(&own, lf_warps);
    }
    if (final) break;

#if LF_EXACT_FOLDS > 0
    i64* saved_digits = (i64*)of_group + (i64)lf_state_words * LF_GROUPS;
    lf_save_digits(digits, saved_digits + (i64)LF_GROUP * LF_ALL_DIGITS);
    __threadfence();
    __syncthreads();
#endif
    if (LF_THREAD == 0) {
#pragma unroll
      for (int k = 0; k < lf_state_words; ++k) of_group[k * LF_GROUPS + LF_GROUP] = own.word[k];
      is_last = lf_take_ticket((u32*)LF_ADDRESS(LF_TICKET_WORD)) == LF_GROUPS - 1;
    }
    __syncthreads();
    if (!is_last) return false;
#if LF_EXACT_FOLDS > 0
    lf_clear_digits(digits);
    lf_gather_digits(digits, saved_digits, LF_GROUPS);
#endif
    own.states = lf_start();
#pragma unroll 1
    for (int group = LF_THREAD; group < LF_GROUPS; group += LF_THREADS) {
      lf_state_bits other;
#pragma unroll
      for (int k = 0; k < lf_state_words; ++k)
        other.word[k] = __ldcg(&of_group[k * LF_GROUPS + group]);
      own.states = lf_merge(own.states, other.states);
    }
  }
  *states = own.states;
  return LF_THREAD == 0;
}
