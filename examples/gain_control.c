/* Automatic gain control in C99: one plan brings each block of 16-bit audio to a chosen level.
 *
 * Usage: lanefold_gain_control [DEVICE] */
#include <lanefold/lanefold.h>
#include <stdio.h>
#include <stdlib.h>

enum { block_length = 4096, blocks = 4 };

static void check(lanefold_status status) {
  if (status == LANEFOLD_OK) return;
  fprintf(stderr, "%s\n", lanefold_last_error());
  exit(1);
}

/* `b` is NULL for a function of one operand, and `dtype` for the default result type. */
static lanefold_expr* call(const char* name, lanefold_expr* a, lanefold_expr* b,
                           const char* dtype) {
  const lanefold_options options = {.size = sizeof options, .dtype = dtype};
  lanefold_expr *operands[] = {a, b}, *result;
  check(lanefold_call(name, b ? 2 : 1, operands, &options, &result));
  return result;
}

/* samples = saturate(samples * level / rms(samples)) */
static lanefold_plan* compile_gain(lanefold_expr* samples, lanefold_expr* level) {
  lanefold_expr* rms = call("rms", samples, NULL, "float32");
  lanefold_expr* gain = call("div", level, rms, NULL);
  lanefold_expr* scaled = call("mul", samples, gain, NULL);
  lanefold_expr* rounded = call("saturate_cast", scaled, NULL, "int16");
  const lanefold_assignment assignment = {samples, rounded, NULL};
  lanefold_plan* plan;
  check(lanefold_compile(1, &assignment, &plan));
  lanefold_expr_release(rms);
  lanefold_expr_release(gain);
  lanefold_expr_release(scaled);
  lanefold_expr_release(rounded);
  return plan;
}

int main(int argc, char** argv) {
  const char* device = argc > 1 ? argv[1] : "cpu";
  static int16_t pcm[block_length];
  const int64_t shape[] = {block_length};
  float wanted = 0;
  int wrong = 0;

  lanefold_stream* stream;
  lanefold_expr *host, *samples, *level;
  lanefold_bindings* bindings;
  check(lanefold_stream_create(device, &stream));
  check(lanefold_view("cpu", "int16", pcm, 1, shape, NULL, &host));
  check(lanefold_array(device, "int16", 1, shape, &samples));
  check(lanefold_scalar("float32", &wanted, &level));
  check(lanefold_bindings_create(&bindings));
  lanefold_plan* plan = compile_gain(samples, level);

  for (int block = 1; block <= blocks; ++block) {
    /* A square wave, whose amplitude is its root mean square. */
    for (int i = 0; i < block_length; ++i) pcm[i] = (int16_t)((i & 16 ? -37 : 37) * block * block);
    wanted = 5000.0f * (float)block;

    check(lanefold_bindings_clear(bindings));
    check(lanefold_bind_scalar(bindings, level, "float32", &wanted));
    check(lanefold_copy(stream, samples, host));
    check(lanefold_plan_run_with(plan, stream, bindings));
    check(lanefold_copy(stream, host, samples));

    printf("block %d: amplitude %d\n", block, pcm[0]);
    for (int i = 0; i < block_length; ++i) wrong += pcm[i] != (i & 16 ? -wanted : wanted);
  }

  lanefold_plan_release(plan);
  lanefold_bindings_release(bindings);
  lanefold_expr_release(level);
  lanefold_expr_release(samples);
  lanefold_expr_release(host);
  lanefold_stream_release(stream);
  return wrong != 0;
}
