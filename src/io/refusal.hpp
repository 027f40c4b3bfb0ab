#pragma once

#include <cerrno>
#include <filesystem>
#include <new>
#include <string>
#include <system_error>

#include "lanefold/base/error.hpp"

namespace lanefold::io {

/// Refuses the file being read or written. `naming` puts the file's name before `cause`.
[[noreturn]] inline void refuse(const std::string& cause) { throw Error(ErrorCode::io, cause); }

[[noreturn]] inline void refuse_with_errno() { refuse(std::generic_category().message(errno)); }

/// Returns `work()`, whose failures are told as those of the file at `path`.
template <class Work>
auto naming(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.code(), path.string() + ": " + error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(ErrorCode::io, path.string() + ": " + error.code().message());
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, path.string() + ": there is no memory for its contents");
  }
}

}  // namespace lanefold::io
