#pragma once

#include <stdexcept>
#include <string>

#include "lanefold/base/export.hpp"

namespace lanefold {

enum class ErrorCode {
  invalid_argument = 1,  ///< a value that the call does not accept
  type = 2,              ///< an element type that the operation does not accept
  shape = 3,             ///< shapes or axes that do not fit together
  out_of_range = 4,      ///< an integer that its type cannot hold
  device_mismatch = 5,   ///< operands, or a stream, on different devices
  unavailable = 6,       ///< no such device, driver or compiler here
  out_of_memory = 7,     ///< the system, the device or a workspace's limit refused memory
  compilation = 8,       ///< a kernel did not compile; the message has the compiler's log
  driver = 9,            ///< the device's driver reported a failure
  io = 10,               ///< a file is missing, damaged or of an unknown format
  index = 11,            ///< an index in the data that lies outside its axis
};

/// Every failure of the library. The message names the operation and the values at fault.
class LANEFOLD_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace lanefold
