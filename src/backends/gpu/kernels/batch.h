// The arguments of each member of a batch. See BatchGrid.
//
// A member has a run of the launch's groups, which work as if they were a launch of their own. In
// the table it has a word with their number and the first of them, its count, and the words from
// LF_AXES_WORD on. With segments, the offset of its scratch takes the place of the count. Either
// way, -1 there has the groups clear the member's tables and do nothing else.

enum { lf_header_words = 3, lf_member_words = LF_WORDS - LF_AXES_WORD + 2 };

LF_FN int lf_member_with(const LF_GLOBAL u64* table, int group) {
  int low = 0;
  for (int high = (int)table[0]; high - low > 1;) {
    const int middle = (low + high) / 2;
    const bool starts_later = (int)table[lf_header_words + middle * lf_member_words] > group;
    low = starts_later ? low : middle;
    high = starts_later ? middle : high;
  }
  return low;
}

LF_FN lf_arguments lf_arguments_of(const LF_GLOBAL u64* table, int member, int group) {
  const LF_GLOBAL u64* own = table + lf_header_words + member * lf_member_words;
  const u32 first = (u32)own[0];
  lf_arguments a;
  a.word[LF_COUNT_WORD] = own[1];
#if LF_SEGMENT_RANK > 0
  a.word[LF_SCRATCH_WORD] = table[1] + max((i64)own[1], (i64)0);
#elif LF_EXACT_FOLDS > 0
  a.word[LF_SCRATCH_WORD] = table[1] + first * (sizeof(lf_states) + LF_ALL_DIGITS * sizeof(i64));
#else
  a.word[LF_SCRATCH_WORD] = table[1] + first * sizeof(lf_states);
#endif
  a.word[LF_TICKET_WORD] = table[2] + member * sizeof(u32);
  a.group = group - (int)first;
  a.groups = (int)(own[0] >> 32);
#pragma unroll
  for (int k = LF_AXES_WORD; k < LF_WORDS; ++k) a.word[k] = own[k - LF_AXES_WORD + 2];
  return a;
}

#if LF_TABLES > 0
#define LF_CLEAR_TABLE(name) name##_clear(a, clears);
LF_FN bool lf_only_clears(const lf_arguments* a) {
  const bool clears = (i64)a->word[LF_COUNT_WORD] < 0;
  LF_EACH_TABLE(LF_CLEAR_TABLE)
  // Without this, PoCL mistakes the loops' branches for the same in every thread.
  lf_rejoin();
  return clears;
}
#endif
