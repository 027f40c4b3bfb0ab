// Wraps the run of a fold that drifts, for the only thread of a group, whose share is long. It
// merges blocks of 16 batches as a binary tree: level k holds 2^k blocks if that bit of their count
// is set. Given: LF_INNER, the names of the fold itself, and LF_OTHER, the type of its second
// operand.

typedef struct {
  LF_INNER(run) run;
  u64 batches;
  LF_STATE() level[60];
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  LF_INNER(start)(&r->run);
  r->batches = 0;
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, LF_OTHER y, bool usual) {
  LF_INNER(add)(&r->run, slot, x, y, usual);
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
  LF_INNER(flush)(&r->run, first);
  if (++r->batches % 16 != 0) return;
  LF_STATE() block = LF_INNER(state)(&r->run);
  int k = 0;
  for (; (r->batches / 16 >> k & 1) == 0; ++k) block = LF_STATE(_merge)(r->level[k], block);
  r->level[k] = block;
  LF_INNER(start)(&r->run);
}
LF_FN LF_STATE() LF_FOLD(state)(const LF_FOLD(run) * r) {
  LF_STATE() all = LF_INNER(state)(&r->run);
  for (int k = 0; r->batches / 16 >> k != 0; ++k) {
    if (r->batches / 16 >> k & 1) all = LF_STATE(_merge)(r->level[k], all);
  }
  return all;
}
