// The leaves of expressions, and what a handle says about itself.
#include "boundary.hpp"
#include "lanefold/elementwise.hpp"

using namespace lanefold;
using namespace lanefold::c;

namespace {

template <class Memory>
AnyArray borrowed(const char* device, const char* dtype, Memory* data, size_t rank,
                  const int64_t* shape, const int64_t* strides) {
  return AnyArray::borrow(data, dtype_from(dtype), dims_from(shape, rank, "shape"),
                          strides_from(strides, rank), device_from(device));
}

}  // namespace

void lanefold_expr_release(lanefold_expr* expr) { delete expr; }

lanefold_status lanefold_view(const char* device, const char* dtype, void* data, size_t rank,
                              const int64_t* shape, const int64_t* strides, lanefold_expr** out) {
  return created(__func__, out,
                 [&] { return borrowed(device, dtype, data, rank, shape, strides); });
}

lanefold_status lanefold_view_const(const char* device, const char* dtype, const void* data,
                                    size_t rank, const int64_t* shape, const int64_t* strides,
                                    lanefold_expr** out) {
  return created(__func__, out,
                 [&] { return borrowed(device, dtype, data, rank, shape, strides); });
}

lanefold_status lanefold_array(const char* device, const char* dtype, size_t rank,
                               const int64_t* shape, lanefold_expr** out) {
  return created(__func__, out, [&] {
    return AnyArray(device_from(device), dtype_from(dtype), dims_from(shape, rank, "shape"));
  });
}

lanefold_status lanefold_pinned(const char* device, const char* dtype, size_t rank,
                                const int64_t* shape, lanefold_expr** out) {
  return created(__func__, out, [&] {
    return pinned(device_from(device), dtype_from(dtype), dims_from(shape, rank, "shape"));
  });
}

lanefold_status lanefold_number(const char* dtype, const void* value, lanefold_expr** out) {
  return created(__func__, out, [&] { return AnyExpr(number_from(dtype, value)); });
}

lanefold_status lanefold_scalar(const char* dtype, const void* value, lanefold_expr** out) {
  return created(__func__, out,
                 [&] { return AnyExpr(number_from(dtype, value), dtype_from(dtype)); });
}

lanefold_status lanefold_full(const lanefold_expr* value, size_t rank, const int64_t* shape,
                              lanefold_expr** out) {
  return created(__func__, out, [&] {
    return full(dims_from(shape, rank, "shape"), operand_from(value, "value"));
  });
}

lanefold_status lanefold_iota(const char* dtype, size_t rank, const int64_t* shape,
                              lanefold_expr** out) {
  return created(__func__, out,
                 [&] { return iota(dims_from(shape, rank, "shape"), dtype_from(dtype)); });
}

lanefold_status lanefold_slice(const lanefold_expr* x, int axis, int64_t start, int64_t stop,
                               int64_t step, lanefold_expr** out) {
  return created(__func__, out,
                 [&] { return operand_from(x, "x").slice(axis, start, stop, step); });
}

lanefold_status lanefold_select(const lanefold_expr* x, int axis, int64_t index,
                                lanefold_expr** out) {
  return created(__func__, out, [&] { return operand_from(x, "x").select(axis, index); });
}

lanefold_status lanefold_expr_dtype(const lanefold_expr* expr, const char** dtype) {
  return guarded(__func__, [&] {
    *present(dtype, "dtype") = name(present(expr, "expr")->result.dtype()).data();
  });
}

lanefold_status lanefold_expr_device(const lanefold_expr* expr, const char** device) {
  return guarded(__func__, [&] {
    *present(device, "device") = present(expr, "expr")->result.device().name().c_str();
  });
}

lanefold_status lanefold_expr_shape(const lanefold_expr* expr, size_t* rank,
                                    const int64_t** shape) {
  return guarded(__func__, [&] {
    const Shape& lengths = present(expr, "expr")->result.shape();
    *present(rank, "rank") = static_cast<size_t>(lengths.rank());
    *present(shape, "shape") = lengths.begin();
  });
}

lanefold_status lanefold_array_data(const lanefold_expr* array, void** data) {
  return guarded(__func__, [&] { *present(data, "data") = array_from(array, "array").data(); });
}

lanefold_status lanefold_array_strides(const lanefold_expr* array, const int64_t** strides) {
  return guarded(__func__, [&] {
    *present(strides, "strides") = array_from(array, "array").strides().begin();
  });
}

lanefold_status lanefold_array_item(const lanefold_expr* array, const char* dtype, void* value) {
  return guarded(__func__, [&] { store(array_from(array, "array").item(), dtype, value); });
}
