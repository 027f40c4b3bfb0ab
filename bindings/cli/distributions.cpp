#include "distributions.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "lanefold/lanefold.hpp"
#include "lanefold/registry.hpp"
#include "lanefold/tables.hpp"
#include "rank_finder.hpp"

namespace lanefold::cli {
namespace {

using tables::finite_count;

/// Quantiles, or bins, of a file and its channels together. It bounds the memory.
constexpr std::int64_t most_numbers = 100'000;

/// That which `histogram` would choose: the nearest float64 that enclose the finite elements.
std::array<double, 2> range_of(const Description& report) {
  if (finite_count(report) == 0) return {0, 1};
  return registry::enclosing(report.min(), report.max());
}

std::vector<Number> numbers_of(const AnyArray& list) {
  std::vector<Number> numbers(list.size());
  for (std::int64_t i = 0; i < list.size(); ++i) numbers[i] = list.select(0, i).item();
  return numbers;
}

/// The elements that a level lies between, as in `quantile`.
struct Neighbours {
  Neighbours(double level, std::int64_t count)
      : place(level * (static_cast<double>(count) - 1)),
        ranks{static_cast<std::int64_t>(place), static_cast<std::int64_t>(std::ceil(place))} {}

  double place;
  std::array<std::int64_t, 2> ranks;
};

/// With the ranks that the levels need.
RankFinder::Set with_ranks(RankFinder::Set set, std::span<const double> levels) {
  for (std::size_t i = 0; i < levels.size() && set.count > 0; ++i) {
    for (const std::int64_t rank : Neighbours(levels[i], set.count).ranks)
      set.ranks.push_back(rank);
  }
  return set;
}

RankFinder finder_of(DType type, std::span<const Description> reports,
                     std::span<const double> levels) {
  std::vector<RankFinder::Set> sets;
  for (const Description& report : reports)
    sets.push_back(with_ranks({finite_count(report), report.min(), report.max(), {}}, levels));
  return {type, sets};
}

/// The library interpolates, so that a file's size changes no digit.
Number quantile_of(const RankFinder& finder, std::size_t set, DType type, std::int64_t count,
                   double level) {
  if (count == 0) return std::numeric_limits<double>::quiet_NaN();
  const Neighbours neighbours(level, count);
  const AnyArray pair(Device("cpu"), type, Shape{2});
  auto* const bytes = static_cast<std::byte*>(pair.data());
  finder.at(set, neighbours.ranks[0]).store(type, bytes);
  finder.at(set, neighbours.ranks[1]).store(type, bytes + itemsize(type));
  const double share = neighbours.place - std::floor(neighbours.place);
  return read(quantile(pair, share)).item();
}

/// The shortest that gives the edge back.
std::string edge_text(double edge, bool is_float32) {
  if (!is_float32) return to_string(Number(edge));
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), static_cast<float>(edge)).ptr};
}

}  // namespace

void DistributionRequest::check(DType type, const Channels& channels) const {
  const std::int64_t most = most_numbers / (channels.count() + 1);
  const auto check_one = [&](const std::string& option, std::int64_t each) {
    if (each > 0 && detail::is_pair(type)) {
      throw Error(ErrorCode::type, option + " takes real data, not " + std::string(name(type)) +
                                       "; save abs(x) with `lanefold eval` first");
    }
    if (each > most) {
      throw Error(
          ErrorCode::invalid_argument,
          option + " asks for " + std::to_string(each) + " numbers, and the limit is " +
              std::to_string(most) +
              (channels.count() > 0 ? " with " + std::to_string(channels.count()) + " channels"
                                    : ""));
    }
  };
  check_one("--quantiles", std::ssize(levels));
  check_one("--histogram", bins.value_or(0));
}

Distributions find_distributions(const io::Reader& file, const Channels& channels,
                                 std::span<const Description> reports,
                                 const DistributionRequest& request, const Device& device) {
  const std::span<const double> levels = request.levels;
  Distributions found{
      .levels = request.levels, .edges = {}, .all = std::vector<Distribution>(reports.size())};
  const auto read_file = [&](std::string_view label, const Device& where, const auto& visit) {
    for_each_block({&file, 1}, where, label, [&](const Block& block, auto arrays) {
      const AnyArray& values = arrays[0];
      visit(0, values);
      channels.split(values, block,
                     [&](std::int64_t channel, const AnyArray& part, const Block& /*box*/) {
                       visit(channel + 1, part);
                     });
    });
  };

  if (request.bins) {
    const HistogramOptions options{.bins = request.bins,
                                   .range = request.range.empty()
                                                ? range_of(reports[0])
                                                : std::array{request.range[0], request.range[1]}};
    for (Distribution& each : found.all) each.counts.resize(*request.bins);
    read_file("histogram", device, [&](std::size_t which, const AnyArray& values) {
      const AnyHistogram own = histogram(static_cast<const AnyExpr&>(values), options);
      const Array<std::int64_t> counts = read(own.counts);
      for (std::int64_t i = 0; i < counts.size(); ++i)
        found.all[which].counts[i] += counts.data()[i];
      if (!found.edges.empty()) return;
      const Array<double> edges = read(cast<double>(own.edges));
      found.edges.assign(edges.data(), edges.data() + edges.size());
      found.has_float32_edges = own.edges.dtype() == DType::float32;
    });
  }
  if (levels.empty()) return found;

  if (is_one_block(file)) {
    read_file("quantiles", device, [&](std::size_t which, const AnyArray& values) {
      QuantileOptions options;
      if (finite_count(reports[which]) < reports[which].count()) options.mask = isfinite(values);
      found.all[which].quantiles = numbers_of(read(quantile(values, levels, options)));
    });
    return found;
  }
  RankFinder finder = finder_of(file.dtype(), reports, levels);
  while (finder.start_pass()) {
    read_file("quantiles", Device("cpu"), [&](std::size_t which, const AnyArray& values) {
      finder.add(which, runs_by_columns(values) ? values.transpose() : values);
    });
    if (!finder.finish_pass())
      throw Error(ErrorCode::io, file.path().string() + ": changed while it was read");
  }
  for (std::size_t which = 0; which < reports.size(); ++which) {
    for (const double level : levels) {
      found.all[which].quantiles.push_back(
          quantile_of(finder, which, file.dtype(), finite_count(reports[which]), level));
    }
  }
  return found;
}

std::vector<Number> error_quantiles(std::span<const io::Reader> files, const Comparison& report,
                                    std::span<const double> levels, const Device& device) {
  const auto read_errors = [&](const Device& where, const auto& visit) {
    for_each_block(files, where, "quantiles", [&](const Block& /*block*/, auto arrays) {
      visit(tables::errors(arrays[0], arrays[1]));
    });
  };
  std::vector<Number> quantiles;
  if (std::ranges::all_of(files, is_one_block)) {
    read_errors(device, [&](const AnyExpr& errors) {
      quantiles = numbers_of(read(quantile(errors, levels, QuantileOptions())));
    });
    return quantiles;
  }
  // The report's own largest error may have been rounded in another way.
  const double above = 2 * report.max_error().as<double>();
  RankFinder finder(DType::float64,
                    std::array{with_ranks({report.count(), 0.0, above, {}}, levels)});
  while (finder.start_pass()) {
    read_errors(Device("cpu"), [&](const AnyExpr& errors) { finder.add(0, errors); });
    if (!finder.finish_pass())
      throw Error(ErrorCode::io, files[1].path().string() + ": changed while it was read");
  }
  for (const double level : levels)
    quantiles.push_back(quantile_of(finder, 0, DType::float64, report.count(), level));
  return quantiles;
}

void Distributions::write(std::size_t which, Record& record, bool for_json) const {
  const Distribution& own = all[which];
  std::vector<Record> quantiles(levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    quantiles[i].add("level", Number(levels[i]));
    quantiles[i].add("value", own.quantiles[i]);
    if (!for_json) record.add("q" + to_string(Number(levels[i])), own.quantiles[i]);
  }
  if (for_json && !levels.empty()) record.add("quantiles", quantiles);
  if (!for_json || edges.empty()) return;
  Record histogram;
  if (which == 0) histogram.add("edges", view(edges));
  histogram.add("counts", view(own.counts));
  record.add("histogram", histogram);
}

std::string Distributions::bars(std::size_t which) const {
  constexpr double longest = 40;
  const std::vector<std::int64_t>& counts = all[which].counts;
  const auto most = static_cast<double>(std::max<std::int64_t>(std::ranges::max(counts), 1));
  std::vector<Record> lines(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    lines[i].add("from", std::string_view(edge_text(edges[i], has_float32_edges)));
    lines[i].add("to", std::string_view(edge_text(edges[i + 1], has_float32_edges)));
    lines[i].add("count", Number(counts[i]));
    const double length = std::ceil(static_cast<double>(counts[i]) / most * longest);
    lines[i].add("", std::string_view(std::string(static_cast<std::size_t>(length), '#')));
  }
  return Record::table(lines);
}

}  // namespace lanefold::cli
