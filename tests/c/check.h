/* Assertions for the tests of lanefold.h, and handles that are released at the end. */
#pragma once

#include <lanefold/lanefold.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(int holds, const char* text, int line) {
  if (holds) return;
  printf("line %d: %s\nlast error: %s\n", line, text, lanefold_last_error());
  exit(1);
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == LANEFOLD_OK)
#define FAILS(call, code, words) \
  CHECK((call) == LANEFOLD_ERROR_##code && strstr(lanefold_last_error(), words) != NULL)

#define OPTIONS(...) (&(lanefold_options){.size = sizeof(lanefold_options), __VA_ARGS__})
/* Each is two arguments: a count and a list. */
#define LIST(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type)), ((type[]){__VA_ARGS__})
#define EXPRS(...) LIST(lanefold_expr*, __VA_ARGS__)
#define SHAPE(...) LIST(int64_t, __VA_ARGS__)

static lanefold_expr* kept[1024];
static size_t kept_count;

static inline lanefold_expr* keep(lanefold_expr* expr) {
  CHECK(kept_count < sizeof kept / sizeof *kept);
  return kept[kept_count++] = expr;
}

static inline void release_kept(void) {
  while (kept_count > 0) lanefold_expr_release(kept[--kept_count]);
}

static inline lanefold_expr* view(const char* dtype, void* data, size_t rank,
                                  const int64_t* shape) {
  lanefold_expr* result;
  OK(lanefold_view("cpu", dtype, data, rank, shape, NULL, &result));
  return keep(result);
}

static inline lanefold_expr* call(const char* name, size_t count, lanefold_expr* const* operands,
                                  const lanefold_options* options) {
  lanefold_expr* result;
  OK(lanefold_call(name, count, operands, options, &result));
  return keep(result);
}
