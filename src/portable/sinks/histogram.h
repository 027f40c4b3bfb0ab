// The bin of an element: the last whose lower edge it reaches, up to and with the last edge.
// Variant 0 has equal bins between the two float64 parameters, and variant 1 the edges at the
// first's address.

#ifdef LF_FOLD
typedef struct {
  f64 low;  // this and the step are in the unit
  f64 step;
  f64 unit;  // 2 if the range overflows, and otherwise 1
  const LF_GLOBAL T* edges;
  T first;
  T last;
  T scale;
  T margin;  // in bins: how far rounding can move an element and an edge
  i32 bins;
  bool is_regular;
} LF_FOLD(rule);

LF_FN LF_FOLD(rule) LF_FOLD(rule_of)(u64 a, u64 b, i32 bins) {
  LF_FOLD(rule) r = {0, 0, 1, 0, 0, 0, 0, 0, bins, false};
  if (LF_VARIANT == 1) {
    r.edges = (const LF_GLOBAL T*)(size_t)a;
    r.first = r.edges[0];
    r.last = r.edges[bins];
    return r;
  }
  const f64 low = lf_f64_of_bits(a);
  const f64 high = lf_f64_of_bits(b);
  r.unit = high - low < LF_INFINITY ? 1 : 2;
  r.low = low / r.unit;
  r.step = (high / r.unit - r.low) / bins;
  r.first = (T)low;
  r.last = (T)high;
  r.scale = (T)(1 / r.step);
  // With 16 numbers or more to a bin, a product in T finds the nearest edge or comes close to it.
  const f64 largest = fabs(low) > fabs(high) ? fabs(low) : fabs(high);
  const f64 limit = sizeof(T) == 4 ? 0x1p120 : 0x1p1000;
  r.is_regular = r.step >= largest * (sizeof(T) == 4 ? 0x1p-19 : 0x1p-48) && limit > r.scale &&
                 r.scale > 1 / limit && (r.last - r.first) < LF_HIGHEST;
  r.margin = (T)((largest * r.scale + bins + 1) * (sizeof(T) == 4 ? 0x1p-22 : 0x1p-50));
  return r;
}

// Whether `slot` may be told that the rule is usual.
LF_FN bool LF_FOLD(is_usual)(const LF_FOLD(rule) * r) { return LF_VARIANT == 0 && r->is_regular; }

// The slot under a usual rule, without computing an edge. It sets `doubt` if one is too near to
// tell.
LF_FN i32 LF_FOLD(guess)(const LF_FOLD(rule) * r, T x, u32* doubt) {
  const T power = (T)(sizeof(T) == 4 ? 0x1p23 : 0x1p52);
  const T place = (x - r->first) * r->scale;
  const T shifted = place + power;
  const T beyond = place - (shifted - power);
  *doubt |= fabs(beyond) <= r->margin ? 1 : 0;
  // Whatever is NaN or outside comes to more than any bin.
  const u32 nearest = sizeof(T) == 4 ? lf_bits_of_f32((f32)shifted) - lf_bits_of_f32(0x1p23f)
                      : fabs(place) < 0x1p30f ? (u32)lf_bits_of_f64(shifted)
                                              : 1u << 30;
  const u32 bin = nearest - (beyond < 0);
  return bin < (u32)r->bins ? (i32)bin : -1;
}

// The lower edge of a bin.
LF_FN T LF_FOLD(edge)(const LF_FOLD(rule) * r, i32 bin) {
  return LF_VARIANT == 1 ? r->edges[bin] : (T)((bin * r->step + r->low) * r->unit);
}

// -1 for NaN, and outside the edges. stats/histogram.cpp gives users the same edges.
LF_FN i32 LF_FOLD(slot)(const LF_FOLD(rule) * r, T x, bool usual) {
  i32 bin = 0;
  if (usual || LF_FOLD(is_usual)(r)) {
    // Adding a power of two leaves a whole number in the low bits, without a slow conversion.
    const T shifted = LF_MUL_ADD(x - r->first, r->scale, (T)(sizeof(T) == 4 ? 0x1p23 : 0x1p52));
    const u32 nearest =
        sizeof(T) == 4 ? lf_bits_of_f32((f32)shifted) & 0x7fffff : (u32)lf_bits_of_f64(shifted);
    const f64 steps = lf_f64_of_bits(lf_bits_of_f64(0x1p52) | nearest) - 0x1p52;
    const u32 reached = nearest - (x < (T)(steps * r->step + r->low));
    bin = (i32)(reached < (u32)r->bins - 1 ? reached : (u32)r->bins - 1);
  } else {
    for (i32 left = r->bins; left > 1; left -= left / 2) {
      const i32 middle = bin + left / 2;
      bin = ((x >= LF_FOLD(edge)(r, middle)) | (x == r->last)) ? middle : bin;
    }
  }
  return ((x >= r->first) & (x <= r->last)) ? bin : -1;
}
#endif
