#include "commands.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "archive_reports.hpp"
#include "blocks.hpp"
#include "file_reports.hpp"
#include "lanefold/lanefold.hpp"
#include "mapped_inputs.hpp"
#include "outputs.hpp"
#include "parser.hpp"
#include "record.hpp"
#include "tokens.hpp"

namespace lanefold::cli {
namespace {

constexpr std::int64_t largest_diff = std::int64_t{1} << 30;

void add_layout(Record& record, const io::Reader& file) {
  record.add("shape", file.shape());
  record.add("dtype", name(file.dtype()));
}

std::string shown(const Record& record, const Settings& settings) {
  return settings.json ? record.json() + "\n" : record.text();
}

std::string verdict(const Comparison& report, const std::vector<Mismatch>& worst) {
  const std::string count = std::to_string(report.count());
  if (report.ok()) return "MATCH: 0 of " + count + " elements are out of tolerance\n";
  std::string text = "MISMATCH: " + std::to_string(report.mismatches()) + " of " + count +
                     " elements are out of tolerance; the worst:\n";
  for (const Mismatch& each : worst) {
    text += "  at " + to_string(each.position) + ": want " + to_string(each.want) + ", got " +
            to_string(each.got) + ", error " + to_string(each.error) + "\n";
  }
  return text;
}

std::vector<Record> records_of(const std::vector<Mismatch>& worst) {
  std::vector<Record> records;
  for (const Mismatch& each : worst) {
    Record& record = records.emplace_back();
    record.add("index", Number(each.index));
    record.add("position", each.position);
    record.add("want", each.want);
    record.add("got", each.got);
    record.add("error", each.error);
  }
  return records;
}

/// What `stats` prints of one file.
std::string stats_of(const std::string& name, const io::Reader& file, const StatsRequest& request,
                     const Device& device, const Settings& settings) {
  std::vector<Record> fields;
  Distributions distributions;
  try {
    const Channels channels(file.shape(), request.axes);
    request.distribution.check(file.dtype(), channels);
    FileDescription found = describe_file(file, channels, request.exact, device);
    distributions = find_distributions(file, channels, found.reports, request.distribution, device);
    fields = std::move(found.fields);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    throw Error(error.code(), name + ": " + error.what());
  }
  for (std::size_t i = 0; i < fields.size(); ++i) distributions.write(i, fields[i], settings.json);
  Record record;
  record.add("file", std::string_view(name));
  add_layout(record, file);
  record.append(fields.front());
  fields.erase(fields.begin());
  if (settings.json && !request.axes.empty()) record.add("channels", fields);
  std::string text = shown(record, settings);
  if (settings.json) return text;
  if (request.distribution.bins) text += "\n" + distributions.bars(0);
  if (!fields.empty()) text += "\n" + Record::table(fields);
  for (std::int64_t i = 0; request.distribution.bins && i < std::ssize(fields); ++i) {
    text += "\nchannel " + to_string(Channels(file.shape(), request.axes).position(i)) + "\n" +
            distributions.bars(i + 1);
  }
  return text;
}

[[noreturn]] void refuse_for_one_array(const TableRequest& request, const std::string& file) {
  throw std::runtime_error(request.option + " is for files of named arrays, and " + file +
                           " is one array");
}

/// The file for each name.
std::map<std::string, std::string> bindings(const std::vector<std::string>& words) {
  std::map<std::string, std::string> files;
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    if (name == word || !is_name(name)) {
      throw std::runtime_error("'" + word + "' is not NAME=FILE, such as x=a.npy" +
                               (word.starts_with('-') ? "; options go before --" : ""));
    }
    if (!files.emplace(name, word.substr(name.size() + 1)).second) {
      throw std::runtime_error("the name '" + name + "' is given twice");
    }
  }
  return files;
}

bool is_wav(std::string path) {
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  return path.ends_with(".wav");
}

io::SaveOptions save_options(const EvalRequest& request, const Inputs& inputs,
                             const std::vector<std::string>& files) {
  io::SaveOptions options{.colormap = request.colormap,
                          .sample_rate = request.rate,
                          .sample_format = request.sample_format};
  if (request.output && is_wav(*request.output)) {
    for (const std::string& file : files) {
      if (!inputs.is_described(file) || !io::sample_format(file)) {
        options.sources.emplace_back(file);
      } else if (!options.sample_rate) {
        // Audio that is read as raw has another sample format than its header says.
        options.sample_rate = static_cast<int>(*io::sample_rate(file));
      }
    }
  }
  if (!request.range.empty()) options.range = {request.range.front(), request.range.back()};
  return options;
}

void check_save(const std::string& path, const std::vector<Output>& outputs,
                const io::SaveOptions& options) {
  const Output& first = outputs.front();
  if (outputs.size() > 1) {
    throw std::runtime_error("-o writes one result, and the expression has " +
                             std::to_string(outputs.size()) + "; end it with [0] for " +
                             std::string(first.name));
  }
  io::check_save(path, first.is_selection ? stand_in(first.value) : first.value, options);
}

}  // namespace

std::string failure_line(const std::string& cause) { return "lanefold: " + one_line(cause) + "\n"; }

ExitStatus report_failure(const std::exception& error) {
  std::cerr << failure_line(error.what());
  return ExitStatus::error;
}

ExitStatus run_stats(const StatsRequest& request, const Settings& settings, std::ostream& out) {
  const Device device(settings.device);
  const Inputs inputs(request.files, settings.raw);
  if (!request.table.option.empty() && std::ranges::none_of(request.files, [&](const auto& file) {
        return inputs.is_archive(file);
      }))
    refuse_for_one_array(request.table, request.files.front());
  ExitStatus status = ExitStatus::success;
  const char* separator = "";
  for (const std::string& file : request.files) {
    try {
      if (inputs.is_archive(file)) {
        print_description_table(inputs.open_archive(file), request, settings, separator, out);
      } else {
        const std::string text = stats_of(file, inputs.open(file), request, device, settings);
        out << separator << text;
      }
      out << std::flush;
      if (!settings.json) separator = "\n";
    } catch (const Error& error) {
      status = report_failure(error);
    }
  }
  return status;
}

ExitStatus run_compare(const CompareRequest& request, const Settings& settings, std::ostream& out) {
  const Device device(settings.device);
  const Inputs inputs({request.want, request.got}, settings.raw);
  if (inputs.is_archive(request.want) && inputs.is_archive(request.got)) {
    const auto [want, got] = inputs.open_archives(request.want, request.got);
    return print_comparison_table(want, got, request, settings, out);
  }
  if (!request.table.option.empty())
    refuse_for_one_array(request.table,
                         inputs.is_archive(request.want) ? request.got : request.want);
  const io::SaveOptions diff_colours{.range = {{0, 1}}, .colormap = io::Colormap::heat};
  if (request.diff) io::check_save(*request.diff, full({1, 1}, 0.0), diff_colours);
  const io::Reader want = inputs.open(request.want);
  const io::Reader got = inputs.open(request.got);
  if (want.shape() != got.shape()) {
    throw Error(ErrorCode::shape, "the shapes differ: " + request.want + " is " +
                                      to_string(want.shape()) + " but " + request.got + " is " +
                                      to_string(got.shape()));
  }
  if (request.diff && detail::element_count(want.shape()) > largest_diff) {
    throw Error(ErrorCode::shape, "--diff draws at most 2^30 elements, and " + request.want +
                                      " has shape " + to_string(want.shape()));
  }
  const auto [report, fields, worst] = compare_files(want, got, request.atol, request.rtol, device);
  if (request.diff) {
    const Mismatches mismatches{on_device(device, want.read()), on_device(device, got.read()),
                                request.atol, request.rtol};
    io::save(*request.diff, mismatches.picture(), diff_colours);
  }

  Record record;
  add_layout(record, want);
  record.add("got_dtype", name(got.dtype()));
  record.append(fields);
  if (request.peak) {
    record.add("psnr_db", Number(20 * (std::log10(*request.peak) - std::log10(report.rmse()))));
  }
  if (const std::vector<double>& levels = request.table.rules.quantiles; !levels.empty()) {
    const Distribution errors{error_quantiles(std::array{want, got}, report, levels, device), {}};
    Distributions{.levels = levels, .edges = {}, .all = {errors}}.write(0, record, settings.json);
  }
  if (settings.json) record.add("worst", records_of(worst));
  out << shown(record, settings) << (settings.json ? "" : "\n" + verdict(report, worst));
  return report.ok() ? ExitStatus::success : ExitStatus::mismatch;
}

ExitStatus run_eval(const EvalRequest& request, const Settings& settings, std::ostream& out) try {
  const Device device(settings.device);
  const auto named_files = bindings(request.inputs);
  std::vector<std::string> files;
  files.reserve(named_files.size());
  for (const auto& binding : named_files) files.push_back(binding.second);
  const Inputs inputs(files, settings.raw);
  if (request.output) io::check_save(*request.output);

  io::SaveOptions options = save_options(request, inputs, files);
  std::map<std::string, io::Reader> readers;
  Variables variables;
  // A sample that wrapped in its own type would seem to fit the output.
  Names widened;
  for (const auto& [name, file] : named_files) {
    const io::Reader& reader = readers.emplace(name, inputs.open(file)).first->second;
    variables.emplace(name, stand_in(reader));
    if (std::ranges::count(options.sources, std::filesystem::path(file)) > 0 &&
        detail::is_integral(reader.dtype()) && io::sample_format(file)) {
      widened.insert(name);
    }
  }
  const auto parse = [&] {
    std::vector<Output> parsed = parse_expression(request.expression, variables, widened);
    if (request.output) check_save(*request.output, parsed, options);
    return parsed;
  };
  // Mistakes show in this rehearsal on the stand-ins, before any samples are read.
  if (!needs_elements(request.expression)) parse();

  MappedInputs mapped;
  for (auto& [name, array] : variables) {
    const Shape shape = array.shape();
    array = on_device(device, mapped.add(readers.at(name), position_of(0, shape), shape));
  }
  std::vector<Output> outputs = parse();
  Output& first = outputs.front();
  // Widened samples are computed twice, since they would take several times their file's size.
  if (first.is_selection || (request.output && widened.empty()))
    first = {first.name, eval(default_stream(device), first.value)};
  const std::string summary = shown_outputs(outputs, !request.output, settings.json);
  mapped.check();
  options.before_commit = [&mapped] { mapped.check(); };
  if (request.output) io::save(*request.output, first.value, options);
  out << summary;
  return ExitStatus::success;
} catch (const Mistake& mistake) {
  report_failure(mistake);
  std::cerr << mistake.excerpt(request.expression);
  return ExitStatus::error;
}

ExitStatus run_functions(const std::vector<std::string>& names, std::ostream& out) {
  if (names.empty()) {
    Record lines;
    for (const registry::Function& function : registry::functions(registry::Dialect::numpy))
      lines.add(function.name, function.summary);
    out << lines.text();
  }
  std::string text;
  for (const std::string& name : names) {
    const registry::Function& function = function_named({Token::Kind::name, name, 0});
    std::string call = registry::signature(function);
    std::erase(call, '\'');  // an expression has words with no quotes
    text += (text.empty() ? "" : "\n") + call + "\n\n" + registry::help(function) + "\n";
  }
  out << text;
  return ExitStatus::success;
}

ExitStatus run_devices(const Settings& settings, std::ostream& out) {
  std::vector<Record> usable;
  std::vector<Record> missing;
  Record lines;
  for (const BackendStatus& backend : backends()) {
    for (const Device& device : backend.devices()) {
      usable.emplace_back().add("name", device.name());
      usable.back().add("description", device.description());
      lines.add(device.name(), device.description());
    }
    if (!backend.problem().empty()) {
      missing.emplace_back().add("kind", backend.kind());
      missing.back().add("reason", backend.problem());
      lines.add(backend.kind(), "unavailable: " + backend.problem());
    }
  }
  Record lists;
  lists.add("devices", usable);
  lists.add("unavailable", missing);
  out << (settings.json ? lists.json() + "\n" : lines.text());
  return ExitStatus::success;
}

}  // namespace lanefold::cli
