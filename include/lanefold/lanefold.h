/* The C interface, for C99 and for any language that can call C. Link with -llanefold.
 *
 * A function that returns a status leaves its reason in lanefold_last_error() when it fails, and
 * sets the handles that it would have made to NULL. A null handle or pointer is an error unless a
 * comment gives it a meaning; an empty list may be NULL.
 *
 * Element types ("float32"), devices ("cpu", "cuda:1") and functions ("sqrt", "norm_l2") go by the
 * names that they have in C++ and Python.
 *
 * Release each handle once, in any order: what was built from it keeps what it needs. Releasing
 * NULL does nothing. Threads may share any handle but bindings or an accumulator that one of them
 * is changing. */
#ifndef LANEFOLD_LANEFOLD_H
#define LANEFOLD_LANEFOLD_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status */

/* Later versions may add codes; all but LANEFOLD_OK are failures. */
typedef int lanefold_status;
enum {
  LANEFOLD_OK = 0,
  LANEFOLD_ERROR_INVALID_ARGUMENT = 1, /* a null handle, an unknown name or a refused value */
  LANEFOLD_ERROR_TYPE = 2,             /* an element type that is unknown or not accepted */
  LANEFOLD_ERROR_SHAPE = 3,            /* shapes or axes that do not fit together */
  LANEFOLD_ERROR_OUT_OF_RANGE = 4,     /* a number that its type cannot hold */
  LANEFOLD_ERROR_DEVICE_MISMATCH = 5,  /* operands, or a stream, on different devices */
  LANEFOLD_ERROR_UNAVAILABLE = 6,      /* no such device, driver or compiler here */
  LANEFOLD_ERROR_OUT_OF_MEMORY = 7,
  LANEFOLD_ERROR_COMPILATION = 8,
  LANEFOLD_ERROR_DRIVER = 9,
  LANEFOLD_ERROR_IO = 10,
  LANEFOLD_ERROR_INDEX = 11,   /* an index in the data that lies outside its axis */
  LANEFOLD_ERROR_INTERNAL = -1 /* anything else */
};

/* The message of the calling thread's last failure, or "". The next failure overwrites it. */
const char* lanefold_last_error(void);

/* ---- The library. Its strings, here and below, last as long as the process. */

const char* lanefold_version(void);

/* The usable devices, the CPU first, and the names that lanefold_call takes. NULL past the end. */
const char* lanefold_device_name(size_t index);
const char* lanefold_function_name(size_t index);

/* The "passes", "launches", "compilations", "allocations" or "waits" of the process so far. */
lanefold_status lanefold_counter(const char* name, int64_t* value);

/* ---- Arrays and expressions */

/* An array, a lazy expression or a selection. */
typedef struct lanefold_expr lanefold_expr;
void lanefold_expr_release(lanefold_expr* expr);

/* Borrows memory, which must outlive all work that uses it. `data` is the element at index zero.
 * `strides` are in elements, and NULL means row-major. The const form cannot be written. */
lanefold_status lanefold_view(const char* device, const char* dtype, void* data, size_t rank,
                              const int64_t* shape, const int64_t* strides, lanefold_expr** out);
lanefold_status lanefold_view_const(const char* device, const char* dtype, const void* data,
                                    size_t rank, const int64_t* shape, const int64_t* strides,
                                    lanefold_expr** out);

/* A new row-major array that owns its memory, not initialised. A pinned one is on the CPU, and
 * `device` copies to and from it without the host waiting. */
lanefold_status lanefold_array(const char* device, const char* dtype, size_t rank,
                               const int64_t* shape, lanefold_expr** out);
lanefold_status lanefold_pinned(const char* device, const char* dtype, size_t rank,
                                const int64_t* shape, lanefold_expr** out);

/* A copy of the `dtype` at `value`. A number takes its type from the array that it meets, as 2.5
 * does in C++ and Python. A scalar keeps `dtype`, and a plan can be given another value for it. */
lanefold_status lanefold_number(const char* dtype, const void* value, lanefold_expr** out);
lanefold_status lanefold_scalar(const char* dtype, const void* value, lanefold_expr** out);

/* `value` broadcast to a shape; and 0, 1, 2 and so on in row-major order. They take no memory. */
lanefold_status lanefold_full(const lanefold_expr* value, size_t rank, const int64_t* shape,
                              lanefold_expr** out);
lanefold_status lanefold_iota(const char* dtype, size_t rank, const int64_t* shape,
                              lanefold_expr** out);

/* Python's start:stop:step along `axis`; INT64_MIN and INT64_MAX lie beyond the two ends. And the
 * elements at `index` along `axis`, without that axis. The view of an array is an array. */
lanefold_status lanefold_slice(const lanefold_expr* x, int axis, int64_t start, int64_t stop,
                               int64_t step, lanefold_expr** out);
lanefold_status lanefold_select(const lanefold_expr* x, int axis, int64_t index,
                                lanefold_expr** out);

/* Start from all zeros, which is every default, and set `size`. Later versions add fields at the
 * end only. An option that the function does not take is an error. */
typedef struct lanefold_options {
  size_t size;               /* sizeof(lanefold_options) */
  const char* dtype;         /* statistics, scans and casts: the type of the result */
  const lanefold_expr* mask; /* statistics: only the elements where this is not zero */
  const int64_t* axis;       /* statistics and scans: the axes to work along; NULL for all */
  size_t axis_count;
  const char* mode; /* zero_crossings: "opposite", "negative" or "steps" */
  const char* op;   /* scans: "add", "mul", "minimum" or "maximum" */
  int64_t keepdims; /* statistics: if not zero, reduced axes stay, with length 1 */
  int32_t scale;    /* statistics and saturate_cast: multiplies by 2^-scale before rounding */
  int32_t ddof;     /* var and stddev: divides by n - ddof */
  int64_t exact;    /* sum, mean, dot and some norms: if not zero, the true result, rounded once */

  const int64_t* shape; /* full, iota, reshape and broadcast_to: the shape of the result */
  size_t shape_count;
  const int64_t* axes; /* transpose: the old axes in their new order; NULL reverses them */
  size_t axes_count;
  int64_t bins;        /* histogram: the number of equal bins; 0 for 10 */
  const double* edges; /* histogram: the edges of the bins, in place of `bins` */
  size_t edges_count;
  const double* range; /* histogram: the first and the last edge of equal bins */

  const double* q;    /* quantile: the levels */
  size_t q_count;     /* if this is 0, `q` is one level, and the result has no axis for it */
  const char* method; /* quantile: "linear", "lower", "higher", "nearest" or "midpoint" */
  int32_t k;          /* top_k: how many elements to give */
  int32_t largest;    /* top_k: if negative, it gives the smallest elements */
  int64_t descending; /* sort and argsort: if not zero, the largest element comes first */

  const char* side; /* searchsorted: "left" or "right" */

  const lanefold_expr* by;      /* statistics: what a call of "groups" gave */
  const lanefold_expr* weights; /* mean, var, stddev, histogram and bincount */
  int32_t window;               /* statistics: the width of a moving window */
  int32_t step;                 /* from one window to the next; 0 for 1 */
  int64_t partial;              /* if not zero, a window ends at each element */
  int32_t count;                /* groups: how many there are */
  int32_t minlength;            /* bincount: the fewest results to give */
} lanefold_options;

/* Builds an expression and runs nothing. `name` is any function of the reference. Its parameters
 * that are options there go in `options`, which may be NULL, and the others are its operands, in
 * order. A selection, which copy_if and nonzero give, can be a result but not an operand.
 *
 * An `out` that points into `operands` is refused and left as it is. */
lanefold_status lanefold_call(const char* name, size_t count, lanefold_expr* const* operands,
                              const lanefold_options* options, lanefold_expr** out);
/* The same for a function with several results, such as histogram. `out_count` is their number. */
lanefold_status lanefold_call_many(const char* name, size_t count, lanefold_expr* const* operands,
                                   const lanefold_options* options, size_t out_count,
                                   lanefold_expr** out);

lanefold_status lanefold_expr_dtype(const lanefold_expr* expr, const char** dtype);
lanefold_status lanefold_expr_device(const lanefold_expr* expr, const char** device);
/* `*shape` lasts as long as the handle. A selection has its shape if everything is kept. */
lanefold_status lanefold_expr_shape(const lanefold_expr* expr, size_t* rank, const int64_t** shape);

/* The address, on its device, of the element at index zero; see lanefold_stream_acquire. */
lanefold_status lanefold_array_data(const lanefold_expr* array, void** data);
/* One step per axis, in elements. `*strides` lasts as long as the handle. */
lanefold_status lanefold_array_strides(const lanefold_expr* array, const int64_t** strides);
/* Writes the only element to `value` as a `dtype`; on a GPU this waits. Floats round, and a value
 * that an integer or a real type cannot hold is an error. */
lanefold_status lanefold_array_item(const lanefold_expr* array, const char* dtype, void* value);

/* ---- Streams */

/* A queue of work on one device. On the CPU, work is done before a call returns. */
typedef struct lanefold_stream lanefold_stream;
void lanefold_stream_release(lanefold_stream* stream);

lanefold_status lanefold_stream_create(const char* device, lanefold_stream** out);
/* `native` is a cudaStream_t, which must outlive the handle; NULL is CUDA's default stream. */
lanefold_status lanefold_stream_adopt(const char* device, void* native, lanefold_stream** out);
/* The cudaStream_t; NULL on the CPU. */
lanefold_status lanefold_stream_native_handle(const lanefold_stream* stream, void** native);
lanefold_status lanefold_stream_synchronize(const lanefold_stream* stream);
/* Makes later work on `stream` start after the work that `other` has been given so far. */
lanefold_status lanefold_stream_wait(const lanefold_stream* stream, const lanefold_stream* other);
/* Call this before your own work on `stream` touches an array that owns its memory. */
lanefold_status lanefold_stream_acquire(const lanefold_stream* stream, const lanefold_expr* array);

/* ---- Evaluation. The results of one call share their trips through memory. */

/* Each fills `out` with `count` new row-major arrays. `read` waits, and its arrays are on the CPU.
 * Those of `eval` are on the stream's device, and it waits only for a selection's length. */
lanefold_status lanefold_read(const lanefold_stream* stream, size_t count,
                              lanefold_expr* const* results, lanefold_expr** out);
lanefold_status lanefold_eval(const lanefold_stream* stream, size_t count,
                              lanefold_expr* const* results, lanefold_expr** out);

/* `value` is broadcast and converted to `target`; float to integer and complex to real are refused.
 * An integer statistic saturates, and an index that may not fit is refused. A selection writes as
 * much as fits, and its whole length goes to `count`; with no count, there must be room for all. */
typedef struct lanefold_assignment {
  const lanefold_expr* target;
  const lanefold_expr* value;
  const lanefold_expr* count; /* NULL, or for a selection an array of one integer */
} lanefold_assignment;

/* Writes the targets as if every input were read first. Does not wait for a GPU. */
lanefold_status lanefold_run(const lanefold_stream* stream, size_t count,
                             const lanefold_assignment* assignments);

/* Copies between any two devices; shapes and element types must be equal. */
lanefold_status lanefold_copy(const lanefold_stream* stream, const lanefold_expr* target,
                              const lanefold_expr* source);

/* ---- Plans */

/* Assignments that are planned and compiled once. */
typedef struct lanefold_plan lanefold_plan;
void lanefold_plan_release(lanefold_plan* plan);

lanefold_status lanefold_compile(size_t count, const lanefold_assignment* assignments,
                                 lanefold_plan** out);
lanefold_status lanefold_plan_scratch_bytes(const lanefold_plan* plan, size_t* bytes);

/* What a run uses in place of the plan's own arrays, scalars and scratch. It starts empty. */
typedef struct lanefold_bindings lanefold_bindings;
void lanefold_bindings_release(lanefold_bindings* bindings);

lanefold_status lanefold_bindings_create(lanefold_bindings** out);
/* Empties the list and keeps its memory. Do this before binding the same thing anew. */
lanefold_status lanefold_bindings_clear(lanefold_bindings* bindings);
/* `replacement` must have the element type, shape, strides and device of `array`. */
lanefold_status lanefold_bind_array(lanefold_bindings* bindings, const lanefold_expr* array,
                                    const lanefold_expr* replacement);
/* `scalar` is from lanefold_scalar, and takes a copy of the `dtype` at `value`. */
lanefold_status lanefold_bind_scalar(lanefold_bindings* bindings, const lanefold_expr* scalar,
                                     const char* dtype, const void* value);
/* `memory` is a contiguous array of at least lanefold_plan_scratch_bytes. */
lanefold_status lanefold_bind_scratch(lanefold_bindings* bindings, const lanefold_expr* memory);

/* Once warm, these allocate nothing and wait for nothing. */
lanefold_status lanefold_plan_run(const lanefold_plan* plan, const lanefold_stream* stream);
lanefold_status lanefold_plan_run_with(const lanefold_plan* plan, const lanefold_stream* stream,
                                       const lanefold_bindings* bindings);

/* ---- Reports: the usual questions about one array, or two, in one pass. These wait. */

typedef struct lanefold_report lanefold_report;
void lanefold_report_release(lanefold_report* report);

lanefold_status lanefold_describe(const lanefold_stream* stream, const lanefold_expr* x,
                                  lanefold_report** out);
lanefold_status lanefold_compare(const lanefold_stream* stream, const lanefold_expr* want,
                                 const lanefold_expr* got, double atol, double rtol,
                                 lanefold_report** out);
/* Writes a field of the reference, such as "rmse", to `value` as lanefold_array_item would. */
lanefold_status lanefold_report_field(const lanefold_report* report, const char* name,
                                      const char* dtype, void* value);

/* ---- Accumulators: statistics, or one report, of data that comes in blocks */

/* Each block's elements follow the earlier ones, so indices run on. It holds on to no block, and a
 * call that fails changes nothing. */
typedef struct lanefold_accumulator lanefold_accumulator;
void lanefold_accumulator_release(lanefold_accumulator* accumulator);

lanefold_status lanefold_accumulator_create(lanefold_accumulator** out);
/* Appends a block, without waiting for a GPU. Each result is a statistic of the block, or
 * arithmetic on statistics and numbers. Every update must ask for the same ones. */
lanefold_status lanefold_accumulator_update(lanefold_accumulator* accumulator,
                                            const lanefold_stream* stream, size_t count,
                                            lanefold_expr* const* results);
/* The same for the fields of lanefold_describe and of lanefold_compare. */
lanefold_status lanefold_accumulator_update_description(lanefold_accumulator* accumulator,
                                                        const lanefold_stream* stream,
                                                        const lanefold_expr* block);
lanefold_status lanefold_accumulator_update_comparison(lanefold_accumulator* accumulator,
                                                       const lanefold_stream* stream,
                                                       const lanefold_expr* want,
                                                       const lanefold_expr* got, double atol,
                                                       double rtol);
/* Appends all the blocks that `later` has seen, on any device. */
lanefold_status lanefold_accumulator_merge(lanefold_accumulator* accumulator,
                                           const lanefold_stream* stream,
                                           const lanefold_accumulator* later);
/* Fills `out` with the `count` results over the blocks so far, as expressions. */
lanefold_status lanefold_accumulator_results(const lanefold_accumulator* accumulator, size_t count,
                                             lanefold_expr** out);
/* These wait, and give the report over the blocks so far. */
lanefold_status lanefold_accumulator_description(const lanefold_accumulator* accumulator,
                                                 lanefold_report** out);
lanefold_status lanefold_accumulator_comparison(const lanefold_accumulator* accumulator,
                                                lanefold_report** out);

/* ---- Your own OpenCL queues and buffers */

struct _cl_command_queue;
struct _cl_mem;

/* A stream that runs on `queue`, which must be in order. Its arrays are buffers of the queue's
 * context, and do not mix with those of another. The stream holds the queue. */
lanefold_status lanefold_opencl_adopt(struct _cl_command_queue* queue, lanefold_stream** out);
/* The elements of `buffer`, with the one at index zero `offset` bytes in. It is a buffer of the
 * stream's context, and the view holds it. `strides` are as for lanefold_view. */
lanefold_status lanefold_opencl_view(const lanefold_stream* stream, const char* dtype,
                                     struct _cl_mem* buffer, size_t offset, size_t rank,
                                     const int64_t* shape, const int64_t* strides,
                                     lanefold_expr** out);
/* Where an OpenCL array's element at index zero is; see lanefold_stream_acquire. The buffer is
 * valid while the array lives, and is NULL if that is empty. */
lanefold_status lanefold_opencl_locate(const lanefold_expr* array, struct _cl_mem** buffer,
                                       size_t* offset);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
