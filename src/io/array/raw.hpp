// Files of samples with no header.
#pragma once

#include <optional>
#include <string>

#include "io/samples.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {

/// The SigMF type that the extension stands for, if it is one for IQ samples.
std::optional<std::string> iq_type_of(const std::filesystem::path& path);

/// `layout` must have a type. The last `trailing` bytes of the file are not samples.
Samples raw_samples(const InputFile& file, const RawLayout& layout, std::uint64_t trailing = 0);

}  // namespace lanefold::io
