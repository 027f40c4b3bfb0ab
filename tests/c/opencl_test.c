/* A C program shares its own OpenCL queue and buffer. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "check.h"

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
    return 77;
  float values[] = {9, 1, -2, 3, -4, 5, 9};
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);

  lanefold_stream* stream;
  lanefold_expr* x;
  OK(lanefold_opencl_adopt(queue, &stream));
  FAILS(lanefold_opencl_view(stream, "float32", buffer, 4, SHAPE(7), NULL, &x), OUT_OF_RANGE, "reaches outside");
  OK(lanefold_opencl_view(stream, "float32", buffer, 4, SHAPE(3), (int64_t[]){2}, &x));
  OK(lanefold_run(stream, 1, &(lanefold_assignment){keep(x), call("square", EXPRS(x), NULL), NULL}));
  CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL) == 0);
  CHECK(values[1] == 1 && values[2] == -2 && values[3] == 9 && values[5] == 25);

  cl_mem found;
  size_t offset;
  OK(lanefold_opencl_locate(x, &found, &offset));
  CHECK(found == buffer && offset == 4);
  FAILS(lanefold_opencl_locate(view("float32", values, SHAPE(7)), &found, &offset), DEVICE_MISMATCH, "OpenCL");

  release_kept();
  lanefold_stream_release(stream);
  return clReleaseMemObject(buffer) | clReleaseCommandQueue(queue) | clReleaseContext(context);
}
