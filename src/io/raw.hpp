// Samples that lie in a file one after another.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/mapped_file.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {

/// The bytes that an array takes. Refuses a shape that no array can have.
std::size_t data_bytes(DType type, const Shape& shape);

/// Reverses the bytes of each number in `data`, or of each part of a pair.
void swap_bytes(std::span<char> data, DType type);

/// The row-major array that starts at `offset`, in the file's own memory, which it may rewrite.
AnyArray map_samples(const MappedFile& file, std::size_t offset, DType type, ByteOrder order,
                     const Shape& shape);

/// The SigMF type that the extension stands for, if it is one for IQ samples.
std::optional<std::string> iq_type_of(const std::filesystem::path& path);

/// `layout` must have a type. The last `trailing` bytes of the file are not samples.
AnyArray read_raw(const MappedFile& file, const RawLayout& layout, std::uint64_t trailing = 0);

}  // namespace lanefold::io
