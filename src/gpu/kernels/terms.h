// What the kernels with a chain share. See chain_source.cpp for what it is given.

// Those of a selection are its mask.
LF_FN lf_carry lf_term_of(const lf_outputs* outputs, int lane) {
  return lf_term_of_bits(lf_unpack(outputs->term, sizeof(lf_term), lane));
}

// The scan's result for the `k`th element of a run, given the totals before it and through each.
LF_FN lf_carry lf_result(lf_carry before, const lf_carry* through, int k) {
  if (!LF_EXCLUSIVE) return lf_combine(before, through[k]);
  return k == 0 ? before : lf_combine(before, through[k == 0 ? 0 : k - 1]);
}
