#include "backends/cuda/gpu.hpp"

#include "backends/cuda/batch_kernel.hpp"
#include "backends/cuda/nvrtc_search.hpp"
#include "backends/cuda/pass_kernel.hpp"
#include "backends/cuda/queue.hpp"
#include "backends/gpu/disk_cache.hpp"
#include "backends/gpu/row_geometry.hpp"
#include "backends/gpu/settings.hpp"
#include "ir/counters.hpp"
#include "ir/fail.hpp"

namespace lanefold::cuda {
namespace {

using detail::join;
using detail::Memory;

enum class Attribute {
  multiprocessors = 16,
  capability_major = 75,
  capability_minor = 76,
  shared_memory_per_multiprocessor = 81,
  float32_over_float64 = 87,
  pageable_memory_access = 88,
  cluster_launch = 120,
};
constexpr unsigned portable_and_mapped = 0x1 | 0x2;
constexpr std::size_t fewest_unloaded = 64;

int attribute(int device, Attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, static_cast<int>(which), device),
        "asking about a device");
  return value;
}

/// What the driver knows of an address. What does not apply stays zero.
struct Pointer {
  static constexpr unsigned device_memory = 2;

  Pointer(Handle context, const void* address) {
    // The call for one attribute fails on pageable memory, which tools report as the program's
    // error.
    std::array attributes{2, 3, 8, 9};  // CUpointer_attribute, for the members in their order
    std::array<void*, 4> answers{&memory_type, &address_in_context, &is_managed, &device};
    check(ContextScope(context)->cuPointerGetAttributes(attributes.size(), attributes.data(),
                                                        answers.data(), address),
          "asking about a pointer");
  }

  [[nodiscard]] bool is_pageable() const { return memory_type == 0; }

  unsigned memory_type = 0;
  void* address_in_context = nullptr;
  unsigned is_managed = 0;
  int device = 0;
};

}  // namespace

Gpu::Gpu(int index) : index_(index) {
  name = join("cuda:", index);
  check(driver().cuDeviceGet(&device_, index), "finding a device");
  check(driver().cuDeviceTotalMem(&memory_bytes_, device_), "asking about a device");
  capability_ = 10 * attribute(device_, Attribute::capability_major) +
                attribute(device_, Attribute::capability_minor);
  multiprocessors_ = attribute(device_, Attribute::multiprocessors);
  reads_pageable_ = attribute(device_, Attribute::pageable_memory_access) != 0;
  if (capability_ >= 90 && attribute(device_, Attribute::cluster_launch) != 0)
    abilities_.cluster_groups = 8;
  // The ratio is 2 on cards such as the H200, and 32 or 64 on a GeForce, T4, L4 or A10.
  abilities_.has_slow_float64 =
      gpu::has_slow_float64(attribute(device_, Attribute::float32_over_float64) > 8);
  abilities_.multiprocessor_bytes =
      gpu::shared_memory(attribute(device_, Attribute::shared_memory_per_multiprocessor));
  try {
    compiler_ = find_compiler(driver().version, capability_);
  } catch (const Error& error) {
    detail::fail(error.code(), name, " (", description(), "): ", error.what());
  }
}

std::string Gpu::description() const {
  std::array<char, 256> model{};
  check(driver().cuDeviceGetName(model.data(), model.size() - 1, device_), "asking about a device");
  return join(model.data(), ", ", memory_bytes_ >> 20, " MiB, compute capability ",
              capability_ / 10, ".", capability_ % 10,
              abilities_.has_slow_float64 ? ", slow float64" : "",
              compiler_ ? ", " + compiler_->name() : "");
}

Handle Gpu::context() const {
  const Driver& api = driver();
  if (context_ != nullptr) return context_;
  // The context is never released, so threads that race here just hold it twice.
  Handle context = nullptr;
  check(api.cuDevicePrimaryCtxRetain(&context, device_), "starting the device");
  return context_ = context;
}

bool Gpu::is_pageable(const void* address) const {
  return Pointer(context(), address).is_pageable();
}

bool Gpu::can_address(const void* address) const {
  const Pointer pointer(context(), address);
  if (pointer.is_pageable()) return reads_pageable_;
  // Another GPU's memory has an address here only if the program has enabled peer access.
  return pointer.memory_type != Pointer::device_memory || pointer.is_managed != 0 ||
         pointer.device == index_ || pointer.address_in_context != nullptr;
}

void* Gpu::allocate(std::size_t bytes, Memory memory) {
  const ContextScope api(context());
  if (memory == Memory::device && bytes > memory_bytes_) return nullptr;
  void* address = nullptr;
  const Status status = memory == Memory::device
                            ? api->cuMemAlloc(&address, bytes)
                            : api->cuMemHostAlloc(&address, bytes, portable_and_mapped);
  if (status == out_of_memory) return nullptr;
  check(status, "allocating memory");
  return address;
}

void Gpu::deallocate(void* address, Memory memory) noexcept {
  try {
    const ContextScope api(context());
    detail::count(detail::Counter::waits);
    api->cuCtxSynchronize();
    (memory == Memory::device ? api->cuMemFree : api->cuMemFreeHost)(address);
  } catch (const Error&) {
    // After a fork, or once the driver has shut down, the memory is not this process's to free.
  }
}

std::unique_ptr<detail::Queue> Gpu::create_queue() { return std::make_unique<StreamQueue>(*this); }

std::unique_ptr<detail::Queue> Gpu::adopt_queue(void* native) {
  return std::make_unique<StreamQueue>(*this, native);
}

void Gpu::synchronize_all_streams() {
  detail::count(detail::Counter::waits);
  check(ContextScope(context())->cuCtxSynchronize(), "running earlier work");
}

std::unique_ptr<detail::Kernel> Gpu::prepare(const detail::Pass& pass) {
  return make_pass_kernel(*this, pass);
}

std::unique_ptr<detail::Kernel> Gpu::prepare_batch(std::span<const detail::Pass> passes) {
  return make_batch_kernel(*this, passes);
}

detail::CostModel Gpu::cost_model() const { return gpu::cost_model(abilities()); }

std::size_t Gpu::parameter_bytes() const {
  return driver().version >= 12010 && compiler_->takes_large_parameters() ? 32764 : 4096;
}

void Gpu::retire(const Function& function) noexcept {
  if (function.module == nullptr || function.captured || is_inherited()) return;
  try {
    const std::lock_guard lock(mutex_);
    retired_.push_back(function.module);
  } catch (const std::exception&) {
    // With no memory for the list, it stays loaded.
  }
}

void Gpu::unload_retired() {
  std::vector<Handle> modules;
  {
    const std::lock_guard lock(mutex_);
    if (retired_.size() < fewest_unloaded) return;
    modules.swap(retired_);
  }
  synchronize_all_streams();
  const ContextScope api(context());
  for (Handle module : modules) api->cuModuleUnload(module);
}

std::shared_ptr<Function> Gpu::function(const std::string& source) {
  const ContextScope api(context());
  std::shared_ptr<Function> loaded = functions_.find(source, [this] {
    return std::shared_ptr<Function>(new Function, [this](const Function* unused) {
      retire(*unused);
      delete unused;
    });
  });
  const std::lock_guard lock(loaded->loading);
  if (loaded->kernel != nullptr) return loaded;

  const gpu::DiskCache disk(gpu::DiskCache::default_folder());
  const std::string key = compiler_->identity(capability_) + source;
  std::optional<std::string> code = disk.find(key);
  if (!code) disk.store(key, code.emplace(compiler_->compile(source, capability_)));
  Handle module = nullptr;
  check(api->cuModuleLoadData(&module, code->c_str()), "loading a kernel");
  loaded->module = module;
  check(api->cuModuleGetFunction(&loaded->kernel, module, gpu::kernel_name), "loading a kernel");
  return loaded;
}

}  // namespace lanefold::cuda
