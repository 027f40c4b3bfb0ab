// lanefold/opencl.hpp in a build without that back end. The C interface calls it in every build.
#include "ir/fail.hpp"
#include "lanefold/opencl.hpp"

namespace lanefold::opencl {
namespace {

[[noreturn]] void refuse() {
  detail::fail(ErrorCode::unavailable, "this build of lanefold has LANEFOLD_OPENCL off");
}

}  // namespace

Stream adopt(_cl_command_queue* /*queue*/) { refuse(); }
AnyArray view(_cl_mem* /*buffer*/, std::size_t /*offset*/, DType /*type*/, const Shape& /*shape*/,
              const std::optional<Strides>& /*strides*/, const Device& /*device*/) {
  refuse();
}
Location locate(const AnyArray& /*array*/) { refuse(); }

}  // namespace lanefold::opencl
