#pragma once

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <vector>

#include "ir/fail.hpp"

namespace lanefold::gpu {

/// A driver or a compiler that is loaded at run time, and never unloaded.
class SharedLibrary {
 public:
  /// The first of `files` that loads. `what` names it in errors.
  SharedLibrary(std::string_view what, const std::vector<std::string>& files) : what_(what) {
    std::string problem;
    for (const std::string& file : files) {
      handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (problem.empty()) problem = dlerror();
    }
    detail::fail(ErrorCode::unavailable, what, " was not found (", problem, ")");
  }

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
    if (function == nullptr)
      detail::fail(ErrorCode::unavailable, what_, " is too old: it lacks ", symbol);
  }

 private:
  std::string what_;
  void* handle_ = nullptr;
};

}  // namespace lanefold::gpu
