// The files that a command reads, and the options that describe the raw ones.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lanefold/io.hpp"

namespace lanefold::cli {

/// Each value as it was typed: VALUE for every raw file, or FILE=VALUE for one.
struct RawOptions {
  std::vector<std::string> dtype;
  std::vector<std::string> shape;
  std::vector<std::string> offset;
};

class Inputs {
 public:
  /// Refuses an option that is malformed or would apply to none of `files`.
  Inputs(const std::vector<std::string>& files, RawOptions options);

  /// Whether the options describe the file, so that any header of its own does not count.
  [[nodiscard]] bool is_described(const std::string& file) const;
  [[nodiscard]] io::Reader open(const std::string& file) const;

  [[nodiscard]] bool is_archive(const std::string& file) const;
  [[nodiscard]] io::Archive open_archive(const std::string& file) const;
  /// Both at once, since a header may list very many arrays.
  [[nodiscard]] std::pair<io::Archive, io::Archive> open_archives(const std::string& first,
                                                                  const std::string& second) const;

 private:
  /// What `--dtype` gives for elements whose size alone a file states.
  [[nodiscard]] std::optional<DType> opaque_type(const std::string& file) const;

  RawOptions options_;
};

}  // namespace lanefold::cli
