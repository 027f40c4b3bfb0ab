// A GPU's skeleton of a table. Given: the description, whose names are LF_FOLD's; LF_TABLE_WORD,
// the first of its arguments (see parameters.hpp); LF_TARGET_WORD; and LF_TABLE_COUNTERS.
//
// If LF_TABLE_COUNTERS is not 0, a group counts in that many 32-bit words of its local memory, and
// adds them to the table at the end. Neighbouring threads have their own copies of each counter, so
// that they share no bank. One more counter comes first and takes what is left out, since a branch
// would cost more than the count. Otherwise threads add to the table itself, a stretch of equal
// slots at a time.

typedef struct {
  LF_FOLD(rule) rule;
  LF_GLOBAL u32* table;
#if LF_TABLE_COUNTERS > 0
  LF_LOCAL char* copy;
  int stride;
  int copy_bits;
#else
  i64 counter;
  u32 count;
#endif
} LF_FOLD(run);

#if LF_TABLE_WORDS > 0
// For all the groups of a member of a batch.
LF_FN void LF_FOLD(clear)(const lf_arguments* a, bool clears) {
  const i64 size = clears ? (i64)a->word[LF_TABLE_WORD + 1] : 0;
  for (i64 k = (i64)a->group * LF_THREADS + LF_THREAD; k < size; k += (i64)a->groups * LF_THREADS)
    ((LF_GLOBAL u64*)LF_ADDRESS(LF_TARGET_WORD))[k] = 0;
}
#endif

// With local counters, this and `end` are for the whole group.
LF_FN void LF_FOLD(start)(LF_FOLD(run) * r, const lf_arguments* a, u64 first, u64 second,
                          LF_LOCAL u32* counters) {
  r->rule = LF_FOLD(rule_of)(first, second, (i32)a->word[LF_TABLE_WORD]);
  r->table = (LF_GLOBAL u32*)LF_ADDRESS(LF_TARGET_WORD);
#if LF_TABLE_COUNTERS > 0
  const int size = (int)a->word[LF_TABLE_WORD + 1] + 1;
  r->copy_bits = 0;
  while (r->copy_bits < 5 && size << (r->copy_bits + 1) <= LF_TABLE_COUNTERS) ++r->copy_bits;
  r->stride = 4 << r->copy_bits;
  r->copy = (LF_LOCAL char*)(counters + (LF_THREAD & ((1 << r->copy_bits) - 1))) + r->stride;
  for (int k = LF_THREAD; k < size << r->copy_bits; k += LF_THREADS) counters[k] = 0;
  lf_local_barrier();
#else
  r->counter = 0;
  r->count = 0;
#endif
}

LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, T x, i64 row, bool usual) {
  const i32 slot = LF_FOLD(slot)(&r->rule, x, usual);
#if LF_TABLE_COUNTERS > 0
  const i32 counter = slot + (slot < 0 ? 0 : (i32)row);
  lf_atomic_add((LF_LOCAL u32*)(r->copy + counter * r->stride), 1u);
#else
  if (slot < 0) return;
  if (row + slot != r->counter || r->count == ~0u) {
    if (r->count != 0) lf_raise(r->table, r->counter, r->count);
    r->counter = row + slot;
    r->count = 0;
  }
  ++r->count;
#endif
}

LF_FN void LF_FOLD(end)(const LF_FOLD(run) * r, const lf_arguments* a, LF_LOCAL u32* counters) {
#if LF_TABLE_COUNTERS > 0
  lf_local_barrier();
  const int copies = 1 << r->copy_bits;
  for (int k = LF_THREAD; k < (int)a->word[LF_TABLE_WORD + 1]; k += LF_THREADS) {
    u32 sum = 0;
    // Each thread starts at another copy, which is in another bank.
    for (int copy = 0; copy < copies; ++copy)
      sum += counters[(k + 1) * copies + ((copy + k) & (copies - 1))];
    if (sum != 0) lf_raise(r->table, k, sum);
  }
#else
  if (r->count != 0) lf_raise(r->table, r->counter, r->count);
#endif
}
