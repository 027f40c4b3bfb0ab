#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lanefold/base/export.hpp"

namespace lanefold {
namespace detail {
class Backend;
struct Access;
}  // namespace detail

/// Where arrays live and passes run.
class LANEFOLD_API Device {
 public:
  /// The CPU.
  Device();
  /// "cpu", "cuda", "cuda:1", "opencl" or "opencl:1". OpenCL's devices are numbered GPUs first.
  /// Throws, with the reason, if there is no such device here.
  explicit Device(std::string_view name);

  /// "cpu", "cuda:0" or "opencl:0".
  [[nodiscard]] const std::string& name() const;
  /// "cpu", "cuda" or "opencl".
  [[nodiscard]] std::string_view kind() const;
  /// The device's number among those of its kind.
  [[nodiscard]] int index() const;
  /// The hardware, in words.
  [[nodiscard]] std::string description() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;
  explicit Device(detail::Backend* backend) : backend_(backend) {}
  detail::Backend* backend_;
};

/// What one back end offers on this machine.
class BackendStatus {
 public:
  /// "cpu", "cuda" or "opencl".
  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  /// Why some or all of its devices cannot be used; empty if nothing is wrong.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  friend LANEFOLD_API std::vector<BackendStatus> backends();
  std::string kind_;
  std::vector<Device> devices_;
  std::string problem_;
};

LANEFOLD_API std::vector<BackendStatus> backends();

/// Every usable device, the CPU first.
LANEFOLD_API std::vector<Device> devices();

/// The library's version, such as "0.2.0".
LANEFOLD_API std::string_view version();

}  // namespace lanefold
