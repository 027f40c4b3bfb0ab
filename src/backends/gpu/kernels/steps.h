// What the kernels share that run a pass in several steps. Given: lf_launch, the arguments that
// tell one launch from the next.

#define LF_LAUNCH ((const lf_launch*)(a->word + LF_LAUNCH_WORD))
#define LF_SCRATCH(type, field) ((LF_GLOBAL type*)(LF_ADDRESS(LF_SCRATCH_WORD) + LF_LAUNCH->field))
// Gives each of the numbers below `count` to one thread of the group.
#define LF_SHARE_OUT(name, count) \
  for (int name = LF_THREAD; name < (int)(count); name += LF_THREADS)

// A CPU's compiler takes minutes over unrolled barriers.
#if !defined(__CUDA_ARCH__) && (defined(__x86_64__) || defined(__aarch64__))
#define LF_UNROLL_STAGES _Pragma("unroll 1")
#else
#define LF_UNROLL_STAGES _Pragma("unroll")
#endif

#if LF_THREADS == 1
#define lf_local_barrier()
#endif

// What lf_element makes of one element, in lane 0. It must add to no run.
LF_FN lf_outputs lf_compute_at(const lf_arguments* a, const lf_uniforms* u, lf_place place) {
  lf_inputs in;
  lf_outputs out;
  lf_load(a, &in, place, 1);
  lf_element(a, u, &in, &out, 0, 0, 0, false);
  return out;
}
LF_FN lf_outputs lf_compute(const lf_arguments* a, const lf_uniforms* u, i64 flat) {
  return lf_compute_at(a, u, lf_locate(a, flat));
}
