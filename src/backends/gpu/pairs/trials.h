// How a skeleton tries a batch in pairs. See pairs.hpp. Given: LF_EACH_PAIRED(X), which calls X
// with the name and the phase of each paired fold, LF_BATCH_ROWS, the rows of a batch that each
// start a part, and LF_ROW_TERMS, the most terms that one of those adds to a sum.

#define LF_BATCH_PARTS (LF_BATCH_ROWS * ((LF_ROW_TERMS + LF_PART_TERMS - 1) / LF_PART_TERMS))

#define LF_BEGIN_TRIAL(name, own_phase) name##_pairs_begin(&trial.name##_pairs);
// A copy of the runs, which adds in pairs.
LF_FN lf_runs lf_trial_of(const lf_runs* runs) {
  lf_runs trial = *runs;
  trial.in_pairs = true;
  LF_EACH_PAIRED(LF_BEGIN_TRIAL)
  return trial;
}

#define LF_IS_IN_PHASE(name, own_phase) || phase == own_phase
LF_FN bool lf_has_pairs(int phase) { return false LF_EACH_PAIRED(LF_IS_IN_PHASE); }

#define LF_SPILL(name, own_phase) \
  if (phase == own_phase) name##_pairs_spill(&runs->name##_pairs, &runs->name, is_last);
LF_FN void lf_spill(lf_runs* runs, int phase, bool is_last) {
  LF_EACH_PAIRED(LF_SPILL)
  if (is_last) runs->batches = 0;
}

#define LF_IS_DUE(name, own_phase) \
  || (phase == own_phase && name##_pairs_are_due(&runs->name##_pairs))
// Takes a trial of which there is no doubt.
LF_FN void lf_accept(lf_runs* runs, const lf_runs* trial, int phase) {
  *runs = *trial;
  runs->in_pairs = runs->doubt = false;
#if defined(LF_HELD) && LF_HELD
  return;  // this was the only batch
#endif
  if (++runs->batches % (LF_MOST_PARTS / LF_BATCH_PARTS) == 0 LF_EACH_PAIRED(LF_IS_DUE))
    lf_spill(runs, phase, false);
}

// Comes before the runs give their states.
#define lf_end_pairs(runs, phase) lf_spill(runs, phase, true)
