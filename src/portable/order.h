// What the back ends share of an ordering (planner/pass.hpp). Shared code: see README.md.
//
// The second part is included once for each unsigned type `T`, with LF_KEYS defined.

#ifndef LF_KEYS
// The rank, from 0, of a level's lower or upper neighbour among `n` elements, of which there is at
// least one. stats/order.cpp interpolates between the two.
LF_FN u64 lf_rank_of(f64 level, u64 n, bool upper) {
  const f64 place = level * ((f64)n - 1);
  const u64 rank = (u64)place;
  return rank + (upper && (f64)rank < place ? 1 : 0);
}

// Where a segment of `n` elements is sampled for the `draw`th time. No result depends on it.
LF_FN u64 lf_sample_position(u64 draw, u64 n) {
  u64 bits = (draw + 1) * 0x9E3779B97F4A7C15ul;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93ul;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93ul;
  return lf_mul_high(bits, n);
}

// The rank in a sample of `n` that lies below a level of the whole, or above it, in all but one
// case in 300,000. If it is outside 0 to n - 1, the sample gives no such bound.
LF_FN i64 lf_bracket_rank(f64 level, u64 n, bool upper) {
  const f64 place = level * (f64)n;
  const f64 margin = 4.5 * sqrt(place * (1 - level)) + 6;
  return upper ? (i64)(place + margin) : (i64)(place - margin + 0x1p30) - 0x40000000;
}
#else
// An unsigned key that rises with an element, from its bits. `infinity` has the bits of that float,
// or is 0 for integers. Both zeros have one key, and every NaN has the largest. A descending order
// inverts the key.
LF_FN T LF_NAME(key_of)(T bits, T infinity, bool is_signed) {
  const T sign = (T)((T)1 << (8 * sizeof(T) - 1));
  if (infinity == 0) return is_signed ? (T)(bits ^ sign) : bits;
  const T magnitude = (T)(bits & (T)~sign);
  return magnitude > infinity ? (T) ~(T)0 : (T)(bits >= sign ? sign - magnitude : sign + magnitude);
}

// The bits of an element that has the key. The largest key of a float gives the plain NaN.
LF_FN T LF_NAME(bits_of_key)(T key, T infinity, bool is_signed) {
  const T sign = (T)((T)1 << (8 * sizeof(T) - 1));
  if (infinity == 0) return is_signed ? (T)(key ^ sign) : key;
  if (key == (T) ~(T)0) return (T)(infinity | infinity >> 1);
  return key >= sign ? (T)(key - sign) : (T)(sign | (T)(sign - key));
}
#endif
