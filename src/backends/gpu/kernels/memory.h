// Moving elements between memory and registers. Shared code: see portable/README.md.
//
// A thread holds an operand's LF_WIDTH elements packed in 32-bit words, so narrow types take few
// registers. Every `int` and `bool` parameter is a constant once these are inlined.

// The `k`th number of `bytes` bytes; its upper bits are arbitrary.
LF_FN u64 lf_unpack(const u32* words, int bytes, int k) {
  if (bytes == 8) return (u64)words[2 * k + 1] << 32 | words[2 * k];
  return words[k * bytes / 4] >> (k * bytes % 4 * 8);
}

// For k = 0, 1, 2 and so on, in that order.
LF_FN void lf_pack(u32* words, int bytes, int k, u64 bits) {
  if (bytes == 8) words[2 * k + 1] = (u32)(bits >> 32);
  const int shift = k * bytes % 4 * 8;
  const u32 own = (u32)bits & (bytes >= 4 ? ~0u : (1u << bytes % 4 * 8) - 1);
  words[k * bytes / 4] = shift == 0 ? own : words[k * bytes / 4] | own << shift;
}

#define LF_COPY_WORDS(to, from) \
  { _Pragma("unroll") for (int i = 0; i < (int)sizeof(to) / 4; ++i) to[i] = from[i]; }

// Copies the `k`th element of `size` bytes.
LF_FN void lf_lane(u32* words, const u32* all, int size, int k) {
#pragma unroll
  for (int i = 0; i < (size + 3) / 4; ++i)
    words[i] = size < 4 ? (u32)lf_unpack(all, size, k) : all[k * size / 4 + i];
}

LF_FN u64 lf_peek(const LF_GLOBAL char* at, int bytes) {
  if (bytes == 8) return *(const LF_GLOBAL u64*)at;
  if (bytes == 4) return *(const LF_GLOBAL u32*)at;
  return bytes == 2 ? *(const LF_GLOBAL u16*)at : *(const LF_GLOBAL u8*)at;
}

LF_FN void lf_poke(LF_GLOBAL char* at, int bytes, u64 bits) {
  if (bytes == 8) *(LF_GLOBAL u64*)at = bits;
  if (bytes == 4) *(LF_GLOBAL u32*)at = (u32)bits;
  if (bytes == 2) *(LF_GLOBAL u16*)at = (u16)bits;
  if (bytes == 1) *(LF_GLOBAL u8*)at = (u8)bits;
}

// `lanes` elements of `parts` numbers each, `step` elements apart from element `offset` on. If
// `aligned`, they are adjacent and start at a multiple of their size, which is at most 16 bytes.
LF_FN void lf_read(u32* words, const LF_GLOBAL char* base, i64 offset, i64 step, int bytes,
                   int parts, int lanes, bool aligned) {
  const LF_GLOBAL char* at = base + offset * (bytes * parts);
  const int size = bytes * parts * lanes;
  if (aligned && size == 16) {
    const uint4 all = *(const LF_GLOBAL uint4*)at;
    words[0] = all.x;
    words[1] = all.y;
    words[2] = all.z;
    words[3] = all.w;
  } else if (aligned) {
    lf_pack(words, size, 0, lf_peek(at, size));
  } else {
#pragma unroll
    for (int k = 0; k < lanes * parts; ++k) {
      lf_pack(words, bytes, k, lf_peek(at + (k / parts * step * parts + k % parts) * bytes, bytes));
    }
  }
}

// In place, the same memory is loaded as narrower numbers.
typedef u32 __attribute__((may_alias)) lf_any_word;

// Writes `count` words from any address. An H200 takes several times as long to store part of a
// word as a whole one, so only the ends go in parts.
LF_FN void lf_write_shifted(const u32* words, LF_GLOBAL char* at, int bytes, int count) {
  const int head = -(int)(u64)at & (4 - bytes);
  LF_GLOBAL lf_any_word* whole = (LF_GLOBAL lf_any_word*)(at + head);
  if (head & 1) lf_poke(at, 1, words[0]);
  if (head & 2) lf_poke(at + (head & 1), 2, words[0] >> (head & 1) * 8);
#pragma unroll
  for (int i = 0; i < count - 1; ++i) whole[i] = (u32)(lf_unpack(words + i, 8, 0) >> head * 8);
  const u32 last = words[count - 1];
  if (head == 0) whole[count - 1] = last;
  if (head == 1 || head == 2) lf_poke((LF_GLOBAL char*)(whole + count - 1), 2, last >> head * 8);
  if (head & 1) lf_poke(at + 4 * count - 1, 1, last >> 24);
}

LF_FN void lf_write(const u32* words, LF_GLOBAL char* base, i64 offset, i64 step, int bytes,
                    int parts, int lanes, bool aligned) {
  LF_GLOBAL char* at = base + offset * (bytes * parts);
  const int size = bytes * parts * lanes;
  if (aligned && size == 16) {
    *(LF_GLOBAL uint4*)at = lf_uint4(words[0], words[1], words[2], words[3]);
  } else if (aligned) {
    lf_poke(at, size, lf_unpack(words, size, 0));
  } else if (bytes < 4 && size >= 8 && size % 4 == 0 && step == 1) {
    lf_write_shifted(words, at, bytes, size / 4);
  } else {
#pragma unroll
    for (int k = 0; k < lanes * parts; ++k) {
      lf_poke(at + (k / parts * step * parts + k % parts) * bytes, bytes,
              lf_unpack(words, bytes, k));
    }
  }
}

// Adds to a 64-bit counter. In two halves, since some devices have no 64-bit atomics.
LF_FN void lf_raise(LF_GLOBAL u32* table, i64 counter, u32 count) {
#ifdef __CUDA_ARCH__
  atomicAdd((u64*)table + counter, (u64)count);
#else
  const u32 before = lf_atomic_add(table + 2 * counter, count);
  if (before + count < before) lf_atomic_add(table + 2 * counter + 1, 1u);
#endif
}
