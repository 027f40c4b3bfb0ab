#include "file_reports.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "blocks.hpp"
#include "first_place.hpp"
#include "lanefold/lanefold.hpp"

namespace lanefold::cli {
namespace {

constexpr std::size_t places_shown = 5;

/// `find`, if the block is read by columns.
FirstPlace::Find only_if(bool by_columns, const FirstPlace::Find& find) {
  return by_columns ? find : FirstPlace::Find();
}

// In both of these, a file of one block takes one kernel, where an accumulator would take several.
// A column-major block is transposed, since a report with indices reads in row-major order.

class Describer {
 public:
  explicit Describer(bool exactly) : exactly_(exactly) {}

  void add(const AnyArray& given, const Block& block) {
    const bool by_columns = runs_by_columns(given);
    const AnyArray values = by_columns ? given.transpose() : given;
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
    const auto least = [](const Description& of) { return Found{of.min(), of.argmin()}; };
    const auto most = [](const Description& of) { return Found{of.max(), of.argmax()}; };
    const auto within = [&given](const Block& box) { return describe(box.of(given).transpose()); };
    least_.offer(block, least(own), report_.min(),
                 only_if(by_columns, [&](const Block& box) { return least(within(box)); }));
    most_.offer(block, most(own), report_.max(),
                only_if(by_columns, [&](const Block& box) { return most(within(box)); }));
  }

  [[nodiscard]] const Description& report() const { return report_; }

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
    const bool by_columns = runs_by_columns(pair.want) && runs_by_columns(pair.got);
    const AnyArray want = by_columns ? pair.want.transpose() : pair.want;
    const AnyArray got = by_columns ? pair.got.transpose() : pair.got;
    Comparison own;
    if (block.extent == block.whole) {
      report_ = own = compare(want, got, pair.atol, pair.rtol);
    } else {
      Accumulator part;
      part.update_comparison(want, got, pair.atol, pair.rtol);
      all_.merge(part);
      own = part.comparison();
      report_ = all_.comparison();
    }
    const auto largest = [](const Comparison& of) {
      return Found{of.max_error(), of.max_error_index()};
    };
    const auto first = [](const Comparison& of) { return Found{true, of.first_mismatch()}; };
    const auto within = [&pair](const Block& box) {
      return compare(box.of(pair.want).transpose(), box.of(pair.got).transpose(), pair.atol,
                     pair.rtol);
    };
    largest_.offer(block, largest(own), report_.max_error(),
                   only_if(by_columns, [&](const Block& box) { return largest(within(box)); }));
    first_.offer(block, first(own), true,
                 only_if(by_columns, [&](const Block& box) { return first(within(box)); }));
    if (own.ok()) return;
    if (worst_.size() < places_shown ||
        std::pair(severity_of(own.max_error()), -block.index_in_whole(0)) > rank(worst_.back()))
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

}  // namespace

FileDescription describe_file(const io::Reader& file, const Channels& channels, bool exactly,
                              const Device& device) {
  std::vector<Describer> all(channels.count() + 1, Describer(exactly));
  for_each_block({&file, 1}, device, "stats", [&](const Block& block, auto arrays) {
    const AnyArray& values = arrays[0];
    all[0].add(values, block);
    channels.split(values, block,
                   [&](std::int64_t channel, const AnyArray& part, const Block& box) {
                     all[channel + 1].add(part, box);
                   });
  });

  FileDescription result;
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    result.reports.push_back(all[i].report());
    Record& fields = result.fields.emplace_back();
    if (i > 0) fields.add("channel", channels.position(i - 1));
    all[i].write(fields);
  }
  return result;
}

FileComparison compare_files(const io::Reader& want, const io::Reader& got, double atol,
                             double rtol, const Device& device) {
  Comparer comparer;
  for_each_block(std::array{want, got}, device, "compare", [&](const Block& block, auto arrays) {
    comparer.add({arrays[0], arrays[1], atol, rtol}, block);
  });
  return comparer.result();
}

}  // namespace lanefold::cli
