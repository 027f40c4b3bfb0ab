// The paired run of one fold, which comes after the fold's own description. LF_PAIRING says which
// kind it is. See pairs.hpp.
//
// `pairs_start` starts it, and `pairs_begin` begins a batch. `pairs_cut` ends one, as `flush` does,
// and says whether there is doubt of it. `pairs_spill` moves what it holds to the float64 run,
// which an extreme does only at the end. `pairs_are_due` asks for a spill before the usual one.

#if LF_PAIRING != LF_PAIRED_MOMENTS
LF_FN bool LF_FOLD(pairs_are_due)(const void* p) { return false; }
#endif

#if LF_PAIRING == LF_PAIRED_SUM
typedef lf_pair_sum LF_FOLD(pairs);

LF_FN void LF_FOLD(pairs_start)(lf_pair_sum* p) { lf_pair_sum_start(p); }
LF_FN void LF_FOLD(pairs_begin)(lf_pair_sum* p) { lf_pair_sum_begin(p); }
LF_FN bool LF_FOLD(pairs_cut)(lf_pair_sum* p, i64 first) {
  lf_pair_sum_cut(p);
  return p->doubt;
}
LF_FN void LF_FOLD(pairs_spill)(lf_pair_sum* p, LF_FOLD(run) * r, bool is_last) {
  const f64 held = lf_pair_sum_take(p);
  r->sum = lf_sum_add_quickly(r->sum, held);
}

#elif LF_PAIRING == LF_PAIRED_MOMENTS
// The centre is the mean as of the last spill. Before that, it is the first element that is kept.
// The elements' own sum gives that of their offsets, and shares its work with a mean. Where that
// difference cancels, the elements are of one size, and so their sum is exact.
typedef struct {
  lf_pair_sum sum;
  lf_pair_sum second;
  f32 centre;
  i32 count;
  i32 known;  // the count that the centre is the mean of, up to a limit
  i32 centred;
} LF_FOLD(pairs);

LF_FN void LF_FOLD(pairs_start)(LF_FOLD(pairs) * p) {
  lf_pair_sum_start(&p->sum);
  lf_pair_sum_start(&p->second);
  p->centre = 0;
  p->count = p->known = p->centred = 0;
}
LF_FN void LF_FOLD(pairs_begin)(LF_FOLD(pairs) * p) {
  lf_pair_sum_begin(&p->sum);
  lf_pair_sum_begin(&p->second);
}
// A centre that is the mean of half the elements cannot be far off, as a share of their spread.
LF_FN bool LF_FOLD(pairs_are_due)(const LF_FOLD(pairs) * p) { return p->count >= max(p->known, 1); }
LF_FN void LF_FOLD(pairs_add)(LF_FOLD(pairs) * p, int index, f32 x, u8 keep) {
  if (index == 0 || LF_PAIRED) {
    p->centre = p->centred != 0 ? p->centre : x;
    p->centred |= keep;
  }
  const lf_pair offset = lf_two_sum(keep != 0 ? x : p->centre, -p->centre);
  lf_pair_sum_add(&p->sum, index, lf_single(x));
  lf_pair_sum_add_square(&p->second, index, offset);
  p->count += keep;
}
LF_FN bool LF_FOLD(pairs_cut)(LF_FOLD(pairs) * p, i64 first) {
  lf_pair_sum_cut(&p->sum);
  lf_pair_sum_cut(&p->second);
  return p->sum.doubt | p->second.doubt;
}
LF_FN void LF_FOLD(pairs_spill)(LF_FOLD(pairs) * p, LF_FOLD(run) * r, bool is_last) {
  const f64 count = p->count;
  const lf_moments held = {count, p->centre, lf_pair_sum_take(&p->sum) - count * p->centre,
                           lf_pair_sum_take(&p->second)};
  lf_moments m = lf_moments_merge(r->moments, held);
  p->count = 0;
  p->known = (i32)fmin((f32)m.count, 0x1p20f);
  r->centred = p->centred = m.count > 0;
  if (r->centred && !is_last) {
    m = lf_moments_about(m, m.centre + m.first * (1 / (f32)m.count));
    p->centre = (f32)m.centre;
  }
  r->moments = m;
}

#elif LF_PAIRING == LF_PAIRED_EXTREME
// Of exact pairs, which are negated for the smallest. Variants 2 and 3 keep an index.
typedef struct {
  lf_pair best;
  lf_pair batch;
  i64 index;
  i32 slot;
  bool doubt;
} LF_FOLD(pairs);

LF_FN void LF_FOLD(pairs_start)(LF_FOLD(pairs) * p) {
  p->best = p->batch = lf_pair_of((f32)-LF_INFINITY, 0);
  p->index = -1;
  p->slot = 0;
}
LF_FN void LF_FOLD(pairs_begin)(LF_FOLD(pairs) * p) { p->doubt = false; }
LF_FN void LF_FOLD(pairs_add)(LF_FOLD(pairs) * p, int slot, lf_pair x) {
  if (LF_VARIANT % 2 == 0) x = lf_pair_negate(x);
  p->doubt |= x.high != x.high;
  const bool wins = (slot == 0) | lf_pair_above(x, p->batch);
  p->batch = lf_pair_where(wins, x, p->batch);
  p->slot = wins ? slot : p->slot;
}
LF_FN bool LF_FOLD(pairs_cut)(LF_FOLD(pairs) * p, i64 first) {
  const i64 index = LF_VARIANT < 2 ? 0 : first + p->slot;
  const bool wins = (u64)index < (u64)p->index ? !lf_pair_above(p->best, p->batch)
                                               : lf_pair_above(p->batch, p->best);
  p->best = lf_pair_where(wins, p->batch, p->best);
  p->index = wins ? index : p->index;
  return p->doubt;
}
LF_FN void LF_FOLD(pairs_spill)(LF_FOLD(pairs) * p, LF_FOLD(run) * r, bool is_last) {
  if (!is_last || p->index < 0) return;
  const f64 best = lf_pair_value(p->best);
  LF_FOLD(add)(r, 0, LF_VARIANT % 2 == 0 ? -best : best, 0, false);
  LF_FOLD(flush)(r, p->index);
}

#else
// The largest relative error, as 1 + excess / below. The excess is an operand of the error, so it
// is exact, and so is the sign of Kahan's determinant, which compares two such fractions.
typedef struct {
  f32 excess;
  f32 below;
} LF_FOLD(pairs);

LF_FN void LF_FOLD(pairs_start)(LF_FOLD(pairs) * p) {
  p->excess = -2;
  p->below = 1;
}
LF_FN void LF_FOLD(pairs_begin)(LF_FOLD(pairs) * p) {}
LF_FN void LF_FOLD(pairs_add)(LF_FOLD(pairs) * p, lf_fraction f) {
  const f32 excess = (f.above.high - f.below) + (f.above.is_single ? -0.0f : f.above.low);
  const f32 product = p->excess * f.below;
  const bool wins = LF_FMA(excess, p->below, -product) > LF_FMA(p->excess, f.below, -product);
  p->excess = wins ? excess : p->excess;
  p->below = wins ? f.below : p->below;
}
LF_FN bool LF_FOLD(pairs_cut)(LF_FOLD(pairs) * p, i64 first) { return false; }
LF_FN void LF_FOLD(pairs_spill)(LF_FOLD(pairs) * p, LF_FOLD(run) * r, bool is_last) {
  const f64 above = (f64)p->below + p->excess;
  if (!is_last || above < 0) return;
  LF_FOLD(add)(r, 0, LF_PAIRED ? above : lf_ratio_f64(above, p->below), p->below, false);
}
#endif
