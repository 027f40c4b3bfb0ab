#pragma once

#include <cerrno>
#include <filesystem>
#include <new>
#include <string>
#include <system_error>

#include "lanefold/base/error.hpp"
#include "lanefold/entries.hpp"

namespace lanefold::io {

/// Refuses the file being read or written. `naming` puts the file's name before `cause`.
[[noreturn]] inline void refuse(const std::string& cause) { throw Error(ErrorCode::io, cause); }

[[noreturn]] inline void refuse_with_errno() { refuse(std::generic_category().message(errno)); }

/// A name or other words from a file, fit for a message.
inline std::string in_quotes(std::string_view words) {
  constexpr std::size_t longest = 200;
  return std::string("'").append(detail::printable(words.substr(0, longest))) +
         (words.size() > longest ? "...'" : "'");
}

/// Says that a sound file holds something other than an array that can be read. In an archive, that
/// is the entry's kind and reason.
struct NotAnArray : Error {
  NotAnArray(ArrayEntry::Kind what, const std::string& reason)
      : Error(ErrorCode::io, reason), kind(what) {}
  ArrayEntry::Kind kind;
};

[[noreturn]] inline void skip(const std::string& reason) {
  throw NotAnArray(ArrayEntry::Kind::skipped, reason);
}
[[noreturn]] inline void leave_unread(const std::string& reason) {
  throw NotAnArray(ArrayEntry::Kind::unread, reason);
}

/// Returns `work()`, whose failures are told as those of the file at `path`.
template <class Work>
auto naming(const std::filesystem::path& path, const Work& work) {
  const auto with_name = [&](const std::string& cause) { return path.string() + ": " + cause; };
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.code(), with_name(error.what()));
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(ErrorCode::io, with_name(error.code().message()));
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, with_name("there is no memory for its contents"));
  }
}

}  // namespace lanefold::io
