#include "backends/cuda/compiler.hpp"

#include <algorithm>
#include <memory>

#include "backends/gpu/shared_library.hpp"
#include "ir/counters.hpp"

namespace lanefold::cuda {

using detail::join;

Compiler::Compiler(const std::string& file) {
  const gpu::SharedLibrary library("NVRTC", file, "");
  library.bind(create_, "nvrtcCreateProgram");
  library.bind(compile_, "nvrtcCompileProgram");
  library.bind(destroy_, "nvrtcDestroyProgram");
  library.bind(log_.size, "nvrtcGetProgramLogSize");
  library.bind(log_.bytes, "nvrtcGetProgramLog");
  library.bind(machine_code_.size, "nvrtcGetCUBINSize");
  library.bind(machine_code_.bytes, "nvrtcGetCUBIN");
  library.bind(ptx_.size, "nvrtcGetPTXSize");
  library.bind(ptx_.bytes, "nvrtcGetPTX");

  int (*ask_version)(int*, int*) = nullptr;
  library.bind(ask_version, "nvrtcVersion");
  ask_version(&major_, &minor_);
  int (*list)(int*) = nullptr;
  int count = 0;
  library.bind(list, "nvrtcGetNumSupportedArchs");
  list(&count);
  capabilities_.resize(static_cast<std::size_t>(count));
  library.bind(list, "nvrtcGetSupportedArchs");
  list(capabilities_.data());
}

std::string Compiler::Product::of(Program program) const {
  std::size_t length = 0;
  size(program, &length);
  std::string text(length, '\0');
  bytes(program, text.data());
  return text;
}

std::string Compiler::name() const { return join("NVRTC ", major_, ".", minor_); }

bool Compiler::knows(int capability) const {
  return std::binary_search(capabilities_.begin(), capabilities_.end(), capability);
}

std::vector<std::string> Compiler::options(int capability) const {
  const auto newer = std::upper_bound(capabilities_.begin(), capabilities_.end(), capability);
  // Without --fmad=false, fusing two operations could change a value.
  std::vector<std::string> chosen{
      join("--gpu-architecture=", knows(capability) ? "sm_" : "compute_", *(newer - 1)),
      "--fmad=false", "--std=c++17", "--disable-warnings"};
  // Without textures and the device runtime, compiling takes a tenth less time.
  if (std::pair(major_, minor_) >= std::pair(12, 4)) chosen.emplace_back("--minimal");
  return chosen;
}

std::string Compiler::identity(int capability) const {
  std::string text = name();
  for (const std::string& option : options(capability)) text += " " + option;
  return text + "\n";
}

std::string Compiler::compile(const std::string& source, int capability) const {
  const std::vector<std::string> chosen = options(capability);
  std::vector<const char*> pointers(chosen.size());
  std::transform(chosen.begin(), chosen.end(), pointers.begin(),
                 [](const std::string& s) { return s.c_str(); });

  detail::count(detail::Counter::compilations);
  Program program = nullptr;
  int status = create_(&program, source.c_str(), "pass.cu", 0, nullptr, nullptr);
  const std::unique_ptr<Program, int (*)(Program*)> cleanup(&program, destroy_);
  if (status == 0) status = compile_(program, static_cast<int>(pointers.size()), pointers.data());
  if (status != 0) {
    detail::fail(ErrorCode::compilation, "NVRTC failed with status ", status, ":\n",
                 log_.of(program).c_str());
  }
  return (knows(capability) ? machine_code_ : ptx_).of(program);
}

}  // namespace lanefold::cuda
