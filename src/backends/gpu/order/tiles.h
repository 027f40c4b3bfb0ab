// The kernel of an ordering with short segments. A group sorts several in its local memory.

#define LF_ROWS (LF_TILE_ENTRIES >> LF_ROW_BITS)

// Of `task`, among `LF_ROWS` rows of 2^bits. Neighbouring tasks are neighbours in memory.
#define lf_row_of(task, bits) (int)(LF_INTERLEAVED ? (task) % LF_ROWS : (task) >> (bits))
#define lf_column_of(task, bits) \
  (int)(LF_INTERLEAVED ? (task) / LF_ROWS : (task) & ((1 << (bits)) - 1))

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_LOCAL lf_tile tile;
  LF_DECLARE_LOCAL u32 dropped[LF_MASKED && LF_QUANTILES ? LF_ROWS : 1];
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms u;
  lf_begin(a, &u, 0, 0);
  const i64 first = (i64)LF_GROUP * LF_ROWS;
  const int rows = (int)min(LF_LAUNCH->segments - first, (i64)LF_ROWS);
  const int length = (int)LF_LAUNCH->length;
#if LF_MASKED && LF_QUANTILES
  LF_SHARE_OUT(row, LF_ROWS) dropped[row] = 0;
  lf_local_barrier();
#endif

#pragma unroll 1
  for (int batch = LF_THREAD; batch < LF_TILE_ENTRIES; batch += LF_DEPTH * LF_THREADS) {
    lf_inputs in[LF_DEPTH];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      const int row = min(lf_row_of(batch + k * LF_THREADS, LF_ROW_BITS), rows - 1);
      const int column = min(lf_column_of(batch + k * LF_THREADS, LF_ROW_BITS), length - 1);
      lf_load(a, &in[k], lf_locate(a, first * length + (row * length + column)), 1);
    }
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      const int row = lf_row_of(batch + k * LF_THREADS, LF_ROW_BITS);
      const int column = lf_column_of(batch + k * LF_THREADS, LF_ROW_BITS);
      lf_outputs out;
      lf_element(a, &u, &in[k], &out, 0, 0, 0, false);
      const bool exists = column < length && out.keeps[0];
      lf_put(&tile, (row << LF_ROW_BITS) + column, exists ? lf_key_of(out.bits[0]) : LF_LAST_KEY,
             exists ? column : LF_NO_POSITION);
      if (LF_MASKED && LF_QUANTILES && column < length && !exists)
        lf_add_locally(&dropped[row], 1u);
    }
  }
  lf_sort_tile(&tile);

  const int results = (int)LF_LAUNCH->results * (LF_QUANTILES ? 2 : 1);
  int bits = 0;
  while (1 << bits < results) ++bits;
#pragma unroll 1
  for (i64 task = LF_THREAD; task < (i64)LF_ROWS << bits; task += LF_THREADS) {
    const int row = lf_row_of(task, bits);
    const int number = lf_column_of(task, bits);
    if (row >= rows || number >= results) continue;
    const int start = row << LF_ROW_BITS;
#if LF_QUANTILES
    const int n = length - (LF_MASKED ? (int)dropped[row] : 0);
    lf_write_quantile(a, first + row, number,
                      lf_key_at(&tile, start + lf_wanted_rank(a, number, n)), n,
                      lf_key_at(&tile, start + max(n - 1, 0)));
#else
    lf_write_entry(a, &u, first + row, number, lf_key_at(&tile, start + number),
                   lf_position_at(&tile, start + number));
#endif
  }
}
