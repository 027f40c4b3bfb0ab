#pragma once

#include <dlfcn.h>

#include <string>
#include <string_view>

#include "ir/fail.hpp"

namespace lanefold::gpu {

/// A driver or a compiler that is loaded at run time, and never unloaded.
class SharedLibrary {
 public:
  /// `what` names it in errors, and `remedy` ends them.
  SharedLibrary(std::string_view what, const std::string& file, std::string_view remedy)
      : what_(what), remedy_(remedy), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr)
      detail::fail(ErrorCode::unavailable, what, " was not found (", dlerror(), ")", remedy);
  }

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
    if (function == nullptr)
      detail::fail(ErrorCode::unavailable, what_, " is too old: it lacks ", symbol, remedy_);
  }

 private:
  std::string what_;
  std::string remedy_;
  void* handle_;
};

}  // namespace lanefold::gpu
