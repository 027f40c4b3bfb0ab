// All the fold states of a pass together. Given: lf_runs, lf_states, and LF_EACH_STATE(X), which
// calls X with the type and the name of each.

#define LF_START(type, name) s.name = type##_start();
#define LF_STATE_OF(type, name) s.name = name##_state(&runs->name);
#define LF_MERGE(type, name) a.name = type##_merge(a.name, b.name);

LF_FN lf_states lf_start(void) {
  lf_states s;
  LF_EACH_STATE(LF_START)
  return s;
}
LF_FN lf_states lf_states_of(const lf_runs* runs) {
  lf_states s;
  LF_EACH_STATE(LF_STATE_OF)
  return s;
}
LF_FN lf_states lf_merge(lf_states a, lf_states b) {
  LF_EACH_STATE(LF_MERGE)
  return a;
}
