// The caller's OpenCL queues and buffers.
#include "lanefold/opencl.hpp"

#include "boundary.hpp"

using namespace lanefold;
using namespace lanefold::c;

lanefold_status lanefold_opencl_adopt(struct _cl_command_queue* queue, lanefold_stream** out) {
  return created(__func__, out, [&] { return opencl::adopt(queue); });
}

lanefold_status lanefold_opencl_view(const lanefold_stream* stream, const char* dtype,
                                     struct _cl_mem* buffer, size_t offset, size_t rank,
                                     const int64_t* shape, const int64_t* strides,
                                     lanefold_expr** out) {
  return created(__func__, out, [&] {
    return opencl::view(buffer, offset, dtype_from(dtype), dims_from(shape, rank, "shape"),
                        strides_from(strides, rank), stream_from(stream).device());
  });
}

lanefold_status lanefold_opencl_locate(const lanefold_expr* array, struct _cl_mem** buffer,
                                       size_t* offset) {
  return guarded(__func__, [&] {
    const opencl::Location found = opencl::locate(array_from(array, "array"));
    present(offset, "offset");
    *present(buffer, "buffer") = found.buffer;
    *offset = found.offset;
  });
}
