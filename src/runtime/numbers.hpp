// Scalars of a graph, brought to the host as numbers.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "lanefold/stream.hpp"
#include "runtime/executable.hpp"

namespace lanefold::detail {

/// Evaluates scalars together, and waits. A null stream is the default one.
std::vector<Number> read_numbers(const Stream* stream, std::span<const Ref> scalars);

/// Reads the scalars of one formula, the same at each call. A report's graph has hundreds of nodes,
/// so it is kept while the operands are arrays that differ from the last only in where they lie. No
/// operand is kept alive.
class NumberReader {
 public:
  using Settings = std::array<double, 2>;
  using Formula = std::vector<Ref> (*)(std::span<const Ref> operands, Settings settings);

  std::vector<Number> read(const Stream& stream, Formula formula, std::span<const Ref> operands,
                           Settings settings = {});

 private:
  friend std::vector<Number> read_numbers(const Stream* stream, std::span<const Ref> scalars);

  /// A slot of the request that is a view of an operand.
  struct Borrowed {
    std::size_t slot;
    std::size_t operand;
    std::ptrdiff_t offset;
  };

  [[nodiscard]] bool fits(std::span<const Ref> operands, Settings settings) const;
  void prepare(std::span<const Ref> scalars);
  std::vector<Number> run(const Stream* stream, std::span<const Ref> scalars);

  std::vector<Ref> stand_ins_;  ///< for the operands; none unless the rest is good for them
  Settings settings_{};
  std::vector<Borrowed> borrowed_;
  std::vector<Ref> scalars_;
  RequestBuilder request_;
  std::shared_ptr<const Executable> executable_;
};

}  // namespace lanefold::detail
