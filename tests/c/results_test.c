/* What lanefold.h computes on the device that the argument names. */
#include "check.h"

static const char* device;
static lanefold_stream* stream;

static lanefold_expr* array(const char* dtype, size_t rank, const int64_t* shape) {
  lanefold_expr* result;
  OK(lanefold_array(device, dtype, rank, shape, &result));
  return keep(result);
}

static lanefold_expr* upload(const char* dtype, void* data, size_t rank, const int64_t* shape) {
  lanefold_expr* result = array(dtype, rank, shape);
  OK(lanefold_copy(stream, result, view(dtype, data, rank, shape)));
  return result;
}

static lanefold_expr* grid(void) {
  return upload("int16", (int16_t[]){3, -4, 0, 12, -5, 9}, SHAPE(2, 3));
}

static lanefold_expr* number(double value) {
  lanefold_expr* result;
  OK(lanefold_number("float64", &value, &result));
  return keep(result);
}

static lanefold_expr* on_host(lanefold_expr* expr) {
  lanefold_expr* result;
  OK(lanefold_read(stream, 1, &expr, &result));
  return keep(result);
}

static int has_shape(const lanefold_expr* expr, size_t rank, const int64_t* shape) {
  size_t got_rank;
  const int64_t* got;
  OK(lanefold_expr_shape(expr, &got_rank, &got));
  return got_rank == rank && memcmp(got, shape, rank * sizeof *shape) == 0;
}

static int has_dtype(const lanefold_expr* expr, const char* dtype) {
  const char* got;
  OK(lanefold_expr_dtype(expr, &got));
  return strcmp(got, dtype) == 0;
}

static int has_values(lanefold_expr* expr, size_t count, const double* values) {
  lanefold_expr* host = on_host(call("cast", EXPRS(expr), OPTIONS(.dtype = "float64")));
  size_t rank, size = 1;
  const int64_t* shape;
  void* data;
  OK(lanefold_expr_shape(host, &rank, &shape));
  while (rank > 0) size *= (size_t)shape[--rank];
  OK(lanefold_array_data(host, &data));
  return size == count && memcmp(data, values, count * sizeof *values) == 0;
}
#define VALUES(expr, ...) check(has_values(expr, LIST(double, __VA_ARGS__)), #expr, __LINE__)

static int64_t counter(const char* name) {
  int64_t value;
  OK(lanefold_counter(name, &value));
  return value;
}

static void views_follow_strides(void) {
  float data[] = {1, 2, 3, 4, 5};
  lanefold_expr *backwards, *copy = array("float32", SHAPE(3));
  const int64_t* strides;
  const char* place;
  void* address;
  OK(lanefold_view_const("cpu", "float32", data + 4, SHAPE(3), (int64_t[]){-2}, &backwards));
  OK(lanefold_array_strides(keep(backwards), &strides));
  OK(lanefold_array_data(backwards, &address));
  OK(lanefold_expr_device(backwards, &place));
  CHECK(strides[0] == -2 && address == data + 4 && strcmp(place, "cpu") == 0);
  OK(lanefold_copy(stream, copy, backwards));
  VALUES(copy, 5, 3, 1);
}

static void sources_and_constants(void) {
  lanefold_expr *ramp, *halves, *typed, *staging;
  OK(lanefold_iota("float32", SHAPE(3), &ramp));
  OK(lanefold_full(number(0.5), SHAPE(3), &halves));
  VALUES(call("add", EXPRS(keep(ramp), keep(halves)), NULL), 0.5, 1.5, 2.5);
  OK(lanefold_scalar("float64", &(double){2}, &typed));
  CHECK(has_dtype(call("mul", EXPRS(ramp, number(2)), NULL), "float32"));
  CHECK(has_dtype(call("mul", EXPRS(ramp, keep(typed)), NULL), "float64"));
  OK(lanefold_pinned(device, "int16", SHAPE(2, 3), &staging));
  OK(lanefold_copy(stream, keep(staging), grid()));
  OK(lanefold_stream_synchronize(stream));
  int16_t* data;
  OK(lanefold_array_data(staging, (void**)&data));
  CHECK(data[5] == 9);
}

static void results_share_a_pass(void) {
  lanefold_expr *x = call("abs", EXPRS(grid()), NULL), *out[2];
  const int64_t before = counter("passes");
  int32_t peak, at;
  OK(lanefold_read(stream, EXPRS(call("max", 1, &x, NULL), call("argmax", 1, &x, NULL)), out));
  CHECK(counter("passes") == before + 1);
  OK(lanefold_array_item(keep(out[0]), "int32", &peak));
  OK(lanefold_array_item(keep(out[1]), "int32", &at));
  CHECK(peak == 12 && at == 3);
}

static void every_listed_function_can_be_called(void) {
  lanefold_expr *x = upload("int16", (int16_t[]){3, 4, 0}, SHAPE(3)), *operands[] = {x, x, x};
  const char* name;
  size_t index = 0;
  for (; (name = lanefold_function_name(index)) != NULL; ++index) {
    const lanefold_options* options[] = {NULL, OPTIONS(.dtype = "int8"),
                                         OPTIONS(.shape = (int64_t[]){1, 3}, .shape_count = 2),
                                         OPTIONS(.q = (double[]){0.5}), OPTIONS(.k = 2),
                                         OPTIONS(.count = 3)};
    lanefold_expr* results[2] = {NULL, NULL};
    for (size_t which = 0; which < sizeof options / sizeof *options; ++which) {
      for (size_t count = 0; count <= 3; ++count) {
        for (size_t outs = 1; outs <= 2 && results[0] == NULL; ++outs)
          lanefold_call_many(name, count, operands, options[which], outs, results);
      }
    }
    check(keep(results[0]) != NULL, name, __LINE__);
    keep(results[1]);
  }
  CHECK(index > 100);
}

static void options_reach_their_functions(void) {
  lanefold_expr *x = grid(), *positive = call("gt", EXPRS(x, number(0)), NULL);
  lanefold_expr* rows =
      call("sum", EXPRS(x), OPTIONS(.axis = (int64_t[]){-1}, .axis_count = 1, .keepdims = 1));
  CHECK(has_shape(rows, SHAPE(2, 1)));
  VALUES(rows, -1, 16);
  lanefold_expr* scaled = call("sum", EXPRS(x), OPTIONS(.dtype = "int8", .scale = 2));
  CHECK(has_dtype(scaled, "int8"));
  VALUES(scaled, 4);
  VALUES(call("var", EXPRS(x), OPTIONS(.mask = positive, .ddof = 1, .dtype = "float32")), 21);
  lanefold_expr* far = upload("float64", (double[]){1e308, 1e308, 3, -1e308, -1e308}, SHAPE(5));
  VALUES(call("sum", EXPRS(far), OPTIONS(.exact = 1)), 3);
  lanefold_expr* line = upload("int8", (int8_t[]){1, 0, -1, 0}, SHAPE(4));
  VALUES(call("zero_crossings", EXPRS(line), OPTIONS(.mode = "opposite")), 0);
  VALUES(call("zero_crossings", EXPRS(line), OPTIONS(.mode = "negative")), 2);
  VALUES(call("zero_crossings", EXPRS(line), OPTIONS(.mode = "steps")), 1.5);
  VALUES(call("saturate_cast", EXPRS(x), OPTIONS(.dtype = "int8", .scale = -4)), 48, -64, 0, 127,
         -80, 127);
  lanefold_expr* tall =
      call("reshape", EXPRS(x), OPTIONS(.shape = (int64_t[]){-1, 2}, .shape_count = 2));
  CHECK(has_shape(tall, SHAPE(3, 2)));
  VALUES(call("transpose", EXPRS(tall), NULL), 3, 0, -5, -4, 12, 9);
  CHECK(
      has_shape(call("transpose", EXPRS(tall), OPTIONS(.axes = (int64_t[]){0, 1}, .axes_count = 2)),
                SHAPE(3, 2)));
}

static void scans_and_selections(void) {
  lanefold_expr *x = grid(), *positive = call("gt", EXPRS(x, number(0)), NULL), *chosen;
  VALUES(call("inclusive_scan", EXPRS(x), OPTIONS(.op = "maximum")), 3, 3, 3, 12, 12, 12);
  VALUES(
      call("exclusive_scan", EXPRS(x, number(1)), OPTIONS(.axis = (int64_t[]){1}, .axis_count = 1)),
      1, 4, 0, 1, 13, 8);
  OK(lanefold_eval(stream, EXPRS(call("copy_if", EXPRS(x, positive), NULL)), &chosen));
  VALUES(keep(chosen), 3, 12, 9);

  const lanefold_assignment places = {
      array("int64", SHAPE(2)), call("nonzero", EXPRS(positive), NULL), array("int64", 0, NULL)};
  OK(lanefold_run(stream, 1, &places));
  VALUES((lanefold_expr*)places.target, 0, 3);
  VALUES((lanefold_expr*)places.count, 3);
  const lanefold_assignment uncounted = {places.target, places.value, NULL};
  FAILS(lanefold_run(stream, 1, &uncounted), SHAPE, "room for 2");

  lanefold_expr* many =
      call("cast", EXPRS(call("mul", EXPRS(x, number(100)), NULL)), OPTIONS(.dtype = "int32"));
  const lanefold_assignment narrow = {array("uint8", 0, NULL), call("sum", EXPRS(many), NULL),
                                      NULL};
  OK(lanefold_run(stream, 1, &narrow));
  VALUES((lanefold_expr*)narrow.target, 255);
}

static void a_histogram_has_two_results(void) {
  lanefold_expr *x = grid(), *both[2];
  OK(lanefold_call_many("histogram", EXPRS(x), OPTIONS(.bins = 2, .range = (double[]){-4, 12}), 2,
                        both));
  VALUES(keep(both[0]), 3, 2);
  VALUES(keep(both[1]), -4, 4, 12);
  OK(lanefold_call_many("histogram", EXPRS(x),
                        OPTIONS(.edges = (double[]){-9, 0, 1, 9}, .edges_count = 4), 2, both));
  VALUES(keep(both[0]), 2, 1, 2);
  VALUES(keep(both[1]), -9, 0, 1, 9);
}

static void orders_take_their_options(void) {
  lanefold_expr *x = grid(), *both[2];
  VALUES(call("median", EXPRS(x), NULL), 1.5);
  VALUES(call("quantile", EXPRS(x), OPTIONS(.q = &(double){0.5}, .method = "higher")), 3);
  VALUES(call("quantile", EXPRS(x), OPTIONS(.q = (double[]){1, 0}, .q_count = 2)), 12, -5);
  VALUES(call("sort", EXPRS(x), OPTIONS(.descending = 1)), 3, 0, -4, 12, 9, -5);
  VALUES(call("argsort", EXPRS(x), NULL), 1, 2, 0, 1, 2, 0);
  OK(lanefold_call_many("top_k", EXPRS(x), OPTIONS(.k = 2, .largest = -1), 2, both));
  VALUES(keep(both[0]), -5, -4);
  VALUES(keep(both[1]), 4, 1);
}

static void indices_are_checked(void) {
  lanefold_expr *x = grid(), *ends = upload("int32", (int32_t[]){0, -1}, SHAPE(2)), *result;
  const lanefold_options* columns = OPTIONS(.axis = (int64_t[]){1}, .axis_count = 1);
  VALUES(call("concat", EXPRS(call("take", EXPRS(x, ends), columns), x), columns), 3, 0, 3, -4, 0,
         12, 9, 12, -5, 9);
  lanefold_expr* sorted = upload("int16", (int16_t[]){0, 3, 3}, SHAPE(3));
  VALUES(call("searchsorted", EXPRS(sorted, x), OPTIONS(.side = "right")), 3, 0, 1, 3, 0, 3);
  FAILS(lanefold_read(stream, EXPRS(call("take", EXPRS(x, sorted), columns)), &result), INDEX,
        "index 3");
}

static void statistics_take_groups_and_windows(void) {
  lanefold_expr *x = grid(), *labels = upload("int8", (int8_t[]){2, -1, 2, 0, 0, 2}, SHAPE(2, 3));
  lanefold_expr* by = call("groups", EXPRS(labels), OPTIONS(.count = 3));
  VALUES(call("sum", EXPRS(x), OPTIONS(.by = by)), 7, 0, 12);
  VALUES(call("max", EXPRS(x), OPTIONS(.window = 2)), 3, 0, 12, 9);
  VALUES(call("min", EXPRS(x), OPTIONS(.window = 2, .step = 2, .partial = 1)), 3, -4, 12, -5);
}

static void plans_take_bindings(void) {
  lanefold_expr *x = grid(), *total = array("float64", 0, NULL), *gain;
  lanefold_plan* plan;
  lanefold_bindings* bindings;
  size_t bytes;
  OK(lanefold_scalar("float32", &(float){2}, &gain));
  const lanefold_assignment assignment = {
      total, call("sum", EXPRS(call("mul", EXPRS(gain, x), NULL)), NULL), NULL};
  OK(lanefold_compile(1, &assignment, &plan));
  OK(lanefold_plan_scratch_bytes(plan, &bytes));
  OK(lanefold_bindings_create(&bindings));
  OK(lanefold_bind_scalar(bindings, keep(gain), "int32", &(int32_t){10}));
  OK(lanefold_bind_array(bindings, x, upload("int16", (int16_t[6]){7}, SHAPE(2, 3))));
  OK(lanefold_bind_scratch(bindings, array("uint8", SHAPE((int64_t)bytes))));
  const int64_t before = counter("allocations");
  OK(lanefold_plan_run_with(plan, stream, bindings));
  CHECK(counter("allocations") == before);
  VALUES(total, 70);
  OK(lanefold_plan_run(plan, stream));
  VALUES(total, 30);
  lanefold_bindings_release(bindings);
  lanefold_plan_release(plan);
}

static void streams_are_adopted_and_ordered(void) {
  lanefold_stream *other, *adopted;
  lanefold_expr* negated;
  void *native, *same;
  OK(lanefold_stream_create(device, &other));
  OK(lanefold_stream_native_handle(other, &native));
  OK(lanefold_stream_adopt(device, native, &adopted));
  OK(lanefold_stream_native_handle(adopted, &same));
  CHECK(same == native);
  OK(lanefold_eval(adopted, EXPRS(call("negate", EXPRS(grid()), NULL)), &negated));
  OK(lanefold_stream_wait(stream, adopted));
  OK(lanefold_stream_acquire(stream, keep(negated)));
  VALUES(call("min", EXPRS(negated), NULL), -12);
  release_kept();
  lanefold_stream_release(adopted);
  lanefold_stream_release(other);
}

static void expressions_have_views(void) {
  lanefold_expr *reversed, *row;
  OK(lanefold_slice(call("negate", EXPRS(grid()), NULL), 1, INT64_MAX, INT64_MIN, -1, &reversed));
  OK(lanefold_select(call("transpose", EXPRS(keep(reversed)), NULL), 0, -1, &row));
  VALUES(keep(row), -3, -12);
  FAILS(lanefold_select(reversed, 0, 2, &row), OUT_OF_RANGE, "index 2");
}

static void reports_give_fields_by_name(void) {
  lanefold_expr* x = grid();
  lanefold_report* report;
  int64_t whole;
  double real;
  OK(lanefold_describe(stream, x, &report));
  OK(lanefold_report_field(report, "mean", "float64", &real));
  CHECK(real == 2.5);
  FAILS(lanefold_report_field(report, "rmse", "float64", &real), INVALID_ARGUMENT, "\"rmse\"");
  lanefold_report_release(report);
  OK(lanefold_compare(stream, x, call("abs", EXPRS(x), NULL), 9, 0, &report));
  OK(lanefold_report_field(report, "first_mismatch", "int64", &whole));
  CHECK(whole == 4);
  lanefold_report_release(report);
}

static void accumulators_take_blocks(void) {
  lanefold_accumulator* seen[4];
  lanefold_expr* x = grid();
  lanefold_expr* out[2];
  lanefold_report* report;
  int64_t whole;
  for (int i = 0; i < 4; ++i) OK(lanefold_accumulator_create(&seen[i]));
  for (int row = 0; row < 2; ++row) {
    OK(lanefold_select(x, 0, row, out));
    lanefold_expr* block = keep(out[0]);
    OK(lanefold_accumulator_update(seen[row], stream, EXPRS(call("sum", EXPRS(block), NULL), call("argmin", EXPRS(block), NULL))));
    OK(lanefold_accumulator_update_description(seen[2], stream, block));
    OK(lanefold_accumulator_update_comparison(seen[3], stream, block, call("abs", EXPRS(block), NULL), 9, 0));
  }
  FAILS(lanefold_accumulator_merge(seen[0], stream, seen[2]), INVALID_ARGUMENT, "a description");
  OK(lanefold_accumulator_merge(seen[0], stream, seen[1]));
  FAILS(lanefold_accumulator_results(seen[0], 1, out), INVALID_ARGUMENT, "results, 2");
  OK(lanefold_accumulator_results(seen[0], 2, out));
  for (int i = 0; i < 2; ++i) {
    OK(lanefold_array_item(on_host(keep(out[i])), "int64", &whole));
    CHECK(whole == (i == 0 ? 15 : 4));
  }
  OK(lanefold_accumulator_description(seen[2], &report));
  OK(lanefold_report_field(report, "argmax", "int64", &whole));
  CHECK(whole == 3);
  lanefold_report_release(report);
  OK(lanefold_accumulator_comparison(seen[3], &report));
  OK(lanefold_report_field(report, "first_mismatch", "int64", &whole));
  CHECK(whole == 4);
  lanefold_report_release(report);
  for (int i = 0; i < 4; ++i) lanefold_accumulator_release(seen[i]);
}

int main(int argc, char** argv) {
  device = argc > 1 ? argv[1] : "cpu";
  const lanefold_status status = lanefold_stream_create(device, &stream);
  if (status == LANEFOLD_ERROR_UNAVAILABLE) return 77;
  OK(status);
  CHECK(strcmp(lanefold_device_name(0), "cpu") == 0 && lanefold_device_name(1000) == NULL);
  CHECK(strchr(lanefold_version(), '.') != NULL);

  views_follow_strides();
  sources_and_constants();
  results_share_a_pass();
  every_listed_function_can_be_called();
  options_reach_their_functions();
  scans_and_selections();
  a_histogram_has_two_results();
  orders_take_their_options();
  indices_are_checked();
  statistics_take_groups_and_windows();
  plans_take_bindings();
  streams_are_adopted_and_ordered();
  expressions_have_views();
  reports_give_fields_by_name();
  accumulators_take_blocks();
  release_kept();
  lanefold_stream_release(stream);
  return 0;
}
