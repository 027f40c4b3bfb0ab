#include "file_reports.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>

#include "blocks.hpp"
#include "inputs.hpp"
#include "lanefold/lanefold.hpp"
#include "mapped_inputs.hpp"

namespace lanefold::cli {
namespace {

constexpr std::size_t places_shown = 5;
constexpr std::int64_t most_channels = 4096;

/// The lowest index of an extreme. An accumulator counts in the order of the blocks, which follows
/// the file and need not be row-major.
class FirstPlace {
 public:
  /// Of a block's own extreme, given that of all the blocks so far.
  void offer(std::int64_t index, const Number& own, const Number& so_far) {
    // Digits tell integers apart that a float64 would not.
    const std::string value = to_string(own);
    if (index < 0 || value != to_string(so_far)) return;
    index_ = value == value_ ? std::min(index_, index) : index;
    value_ = value;
  }

  [[nodiscard]] Number index() const { return index_; }

 private:
  std::int64_t index_ = -1;
  std::string value_;
};

// In both of these, a file of one block takes one kernel, where an accumulator would take several.

class Describer {
 public:
  explicit Describer(bool exactly) : exactly_(exactly) {}

  void add(const AnyArray& values, const Block& block) {
    // The report of integers is exact as it is.
    if (exactly_ && !detail::is_integral(values.dtype())) {
      if (detail::is_pair(values.dtype())) {
        throw Error(ErrorCode::type,
                    "--exact takes real data, not " + std::string(name(values.dtype())));
      }
      const Mask finite = mask(isfinite(values));
      if (!exact_) exact_.emplace();
      exact_->update(sum<double>(values, finite, exact), mean<double>(values, finite, exact),
                     norm_l2<double>(values, finite, exact));
    }
    Description own;
    if (block.extent == block.whole) {
      report_ = own = describe(values);
    } else {
      Accumulator part;
      part.update_description(values);
      all_.merge(part);
      own = part.description();
      report_ = all_.description();
    }
    least_.offer(block.index_in_whole(own.argmin()), own.min(), report_.min());
    most_.offer(block.index_in_whole(own.argmax()), own.max(), report_.max());
  }

  void write(Record& record) const {
    std::map<std::string_view, Number> own{{"argmin", least_.index()}, {"argmax", most_.index()}};
    if (exact_) {
      const auto [total, average, norm] = exact_->read<double, double, double>();
      own.insert({{"sum", total}, {"mean", average}, {"norm_l2", norm}});
    }
    report_.for_each_field([&](std::string_view key, const Number& value) {
      record.add(key, own.contains(key) ? own.at(key) : value);
    });
  }

 private:
  bool exactly_;
  std::optional<Accumulator> exact_;
  Accumulator all_;
  Description report_;
  FirstPlace least_;
  FirstPlace most_;
};

class Comparer {
 public:
  void add(const Mismatches& pair, const Block& block) {
    Comparison own;
    if (block.extent == block.whole) {
      report_ = own = compare(pair.want, pair.got, pair.atol, pair.rtol);
    } else {
      Accumulator part;
      part.update_comparison(pair.want, pair.got, pair.atol, pair.rtol);
      all_.merge(part);
      own = part.comparison();
      report_ = all_.comparison();
    }
    const std::int64_t at = block.index_in_whole(own.max_error_index());
    largest_.offer(at, own.max_error(), report_.max_error());
    first_.offer(block.index_in_whole(own.first_mismatch()), true, true);
    if (own.ok()) return;
    if (worst_.size() < places_shown ||
        std::pair(severity_of(own.max_error()), -at) > rank(worst_.back()))
      add_worst(pair, block);
  }

  [[nodiscard]] FileComparison result() const {
    Record fields;
    report_.for_each_field([&](std::string_view key, const Number& value) {
      fields.add(key, key == "first_mismatch"    ? first_.index()
                      : key == "max_error_index" ? largest_.index()
                                                 : value);
    });
    return {report_, fields, worst_};
  }

 private:
  static std::pair<Severity, std::int64_t> rank(const Mismatch& each) {
    return {severity_of(each.error), -each.index};
  }

  void add_worst(const Mismatches& pair, const Block& block) {
    for (Mismatch each : pair.worst(places_shown)) {
      each.index = block.index_in_whole(each.index);
      each.position = position_of(each.index, block.whole);
      worst_.push_back(each);
    }
    std::ranges::sort(worst_, std::greater(), rank);
    worst_.resize(std::min(worst_.size(), places_shown));
  }

  Accumulator all_;
  Comparison report_;
  FirstPlace first_;
  FirstPlace largest_;
  std::vector<Mismatch> worst_;
};

/// Those that are not `named`, in order.
std::vector<int> other_axes(const Shape& shape, const std::vector<int>& named) {
  std::vector<int> rest(shape.rank());
  std::iota(rest.begin(), rest.end(), 0);
  for (const int axis : named) {
    const std::string text = "--axis " + std::to_string(axis);
    if (axis < -shape.rank() || axis >= shape.rank())
      throw Error(ErrorCode::shape, text + " is not an axis of shape " + to_string(shape));
    if (std::erase(rest, axis < 0 ? axis + shape.rank() : axis) == 0)
      throw Error(ErrorCode::invalid_argument, text + " is given twice");
  }
  return rest;
}

Block on_axes(const Block& block, const std::vector<int>& axes) {
  Block some;
  for (const int axis : axes) {
    some.whole.push_back(block.whole[axis]);
    some.start.push_back(block.start[axis]);
    some.extent.push_back(block.extent[axis]);
  }
  return some;
}

/// Adds the part of each channel that a block has; `axes` number the channels.
void add_to_channels(std::vector<Describer>& channels, const AnyArray& values, const Block& block,
                     const std::vector<int>& axes) {
  const Block present = on_axes(block, axes);
  const Block stretch = on_axes(block, other_axes(block.whole, axes));
  for (std::int64_t each = 0; each < detail::element_count(present.extent); ++each) {
    const Dims index = position_of(each, present.extent);
    AnyArray part = values;
    for (int i = 0; i < index.rank(); ++i) part = part.select(axes[i] - i, index[i]);
    channels[present.index_in_whole(each)].add(part, stretch);
  }
}

}  // namespace

FileDescription describe_file(const io::Reader& file, const std::vector<int>& axes, bool exactly,
                              const Device& device) {
  const Shape shape = file.shape();
  const std::vector<int> kept = other_axes(shape, axes);
  const Shape channel_shape = on_axes({shape, shape, shape}, kept).whole;
  const std::int64_t count = axes.empty() ? 0 : detail::element_count(channel_shape);
  if (count > most_channels) {
    throw Error(ErrorCode::shape,
                "--axis leaves " + std::to_string(count) + " channels of shape " +
                    to_string(shape) + ", and the limit is " + std::to_string(most_channels) +
                    "; name the axes to sum over, such as 0 for a recording or 0,1 for an image");
  }
  Describer whole(exactly);
  std::vector<Describer> channels(count, whole);
  for_each_block({&file, 1}, "stats", [&](const Block& block) {
    MappedInputs mapped;
    const AnyArray values = on_device(device, mapped.add(file, block.start, block.extent));
    whole.add(values, block);
    if (count > 0) add_to_channels(channels, values, block, kept);
    mapped.check();
  });

  FileDescription result{{}, std::vector<Record>(count)};
  whole.write(result.whole);
  for (std::int64_t channel = 0; channel < count; ++channel) {
    result.channels[channel].add("channel", position_of(channel, channel_shape));
    channels[channel].write(result.channels[channel]);
  }
  return result;
}

FileComparison compare_files(const io::Reader& want, const io::Reader& got, double atol,
                             double rtol, const Device& device) {
  Comparer comparer;
  for_each_block(std::array{want, got}, "compare", [&](const Block& block) {
    MappedInputs mapped;
    comparer.add({on_device(device, mapped.add(want, block.start, block.extent)),
                  on_device(device, mapped.add(got, block.start, block.extent)), atol, rtol},
                 block);
    mapped.check();
  });
  return comparer.result();
}

}  // namespace lanefold::cli
