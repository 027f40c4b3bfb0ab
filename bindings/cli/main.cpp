// The arguments of the `lanefold` command, and how it ends.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "commands.hpp"
#include "lanefold/device.hpp"

namespace lanefold::cli {
namespace {

constexpr const char* footer =
    R"(Files may be .npy, WAV, FLAC, PNG, BMP, PGM, PPM, SigMF, IQ (.cu8, .ci16, .cf32) or raw.
safetensors, .npz, HDF5, NetCDF-4 and folders hold named arrays; FILE:NAME picks one.
Exit status: 0 success or match, 1 mismatch, 2 error.

Examples:
  lanefold stats speech.wav music.flac
  lanefold compare want.npy got.npy --rtol 1e-5
  lanefold compare model.safetensors converted.h5
  lanefold eval 'sqrt(x*x + y*y)' x=a.npy y=b.npy -o length.png)";

constexpr const char* stats_footer = R"(Examples:
  lanefold stats *.wav --json
  lanefold stats stereo.flac --axis 0
  lanefold stats model.safetensors --include '*.weight'
  lanefold stats errors.npy --quantiles 0.5,0.999 --histogram 20
  lanefold stats dump.bin --dtype bfloat16 --shape -1,4096 --offset 128)";

constexpr const char* compare_footer = R"(Examples:
  lanefold compare want.npy got.npy --rtol 1e-5 --device cuda
  lanefold compare model/ bf16.safetensors --rtol 0.004 --atol '*.bias=1e-6' --top 10
  lanefold compare old.npz new.h5 --exclude 'log/*' --rename '^module.=' --quantiles 0.99
  lanefold compare photo.png decoded.bmp --peak 255 --diff errors.png
  lanefold compare a.bin b.bin --dtype a.bin=float32 --dtype b.bin=bfloat16)";

constexpr const char* eval_footer =
    R"(An expression has Python's operators and slices, and what `lanefold functions` lists.
A result of up to 1000 elements is printed, and a larger one is described.
Put one that starts with a minus sign in brackets, as in '(-x)'.

Examples:
  lanefold eval 'sqrt(x*x + y*y)' x=a.npy y=b.npy -o length.png --colormap heat
  lanefold eval 'stddev(x, mask=x > 0, ddof=1)' x=a.npy
  lanefold eval 'inclusive_scan(x, op=maximum)' x=a.npy
  lanefold eval 'x[:, 0] * 0.5' x=stereo.flac -o left.wav)";

/// NaN unless all of `text` is a number. CLI11's own range checks let NaN through.
double number_in(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' ? value : NAN;
}

std::string check_tolerance(const std::string& text) {
  if (number_in(text.substr(text.rfind('=') + 1)) >= 0) return "";
  return "'" + text + "' is not a number of 0 or more, such as 0.5 or 1e-6";
}

std::string check_rename(const std::string& text) {
  if (text.find('=') != std::string::npos && text.front() != '=') return "";
  return "'" + text + "' is not FROM=TO, such as gamma=weight or ^module.=";
}

std::string check_rows(const std::string& text) {
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string::npos) return "";
  return "'" + text + "' is not a number of rows, such as 20";
}

std::string check_peak(const std::string& text) {
  if (number_in(text) > 0 && std::isfinite(number_in(text))) return "";
  return "'" + text + "' is not a number above 0, such as 255";
}

std::string check_level(const std::string& text) {
  if (number_in(text) >= 0 && number_in(text) <= 1) return "";
  return "'" + text + "' is not a level from 0 to 1, such as 0.5 or 0.99";
}

std::string check_bins(const std::string& text) {
  if (number_in(text) >= 1 && text.find_first_not_of("0123456789") == std::string::npos) return "";
  return "'" + text + "' is not a number of bins, such as 20";
}

constexpr const char* usual_levels = "0.01,0.25,0.5,0.75,0.99";
constexpr const char* usual_bins = "10";

/// The arguments in the order that CLI11 takes them, which is last first. The value of these
/// options may be left out, so a word that follows is theirs only if it is made of numbers.
std::vector<std::string> with_usual_values(int argc, char** argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const char* usual = words[i] == "--quantiles"   ? usual_levels
                        : words[i] == "--histogram" ? usual_bins
                                                    : nullptr;
    const bool has_value = i + 1 < words.size() &&
                           !std::isnan(number_in(words[i + 1].substr(0, words[i + 1].find(','))));
    if (usual != nullptr && !has_value) words[i] += std::string("=") + usual;
  }
  return {words.rbegin(), words.rend()};
}

CLI::App* add_command(CLI::App& app, const std::string& name, const std::string& summary,
                      Settings& settings) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->add_flag("--json", settings.json, "Print JSON, one object to a line");
  return command;
}

/// The options of a command that reads files.
void add_file_options(CLI::App* command, Settings& settings) {
  command->add_option("--device", settings.device,
                      "One that `lanefold devices` lists; by default LANEFOLD_DEVICE, or else cpu");
  const auto add = [&](const std::string& name, std::vector<std::string>& values,
                       const std::string& form, const std::string& summary) {
    command->add_option(name, values, summary)
        ->type_name("[FILE=]" + form)
        ->allow_extra_args(false)
        ->group("Raw files, all of them or the one named");
  };
  add("--dtype", settings.raw.dtype, "TYPE", "Such as float32, bfloat16, cu8 or ri16_be");
  add("--shape", settings.raw.shape, "N,...", "Row-major; one length may be -1");
  add("--offset", settings.raw.offset, "BYTES", "What comes before the samples");
}

CLI::Option* add_range(CLI::App* command, std::vector<double>& ends, const std::string& summary) {
  return command->add_option("--range", ends, summary)
      ->type_name("FIRST,LAST")
      ->delimiter(',')
      ->expected(2)
      ->allow_extra_args(false);
}

void add_quantiles(CLI::App* command, std::vector<double>& levels, const std::string& subject) {
  command
      ->add_option("--quantiles", levels,
                   "Give the exact quantiles" + subject + " at these levels, or at " + usual_levels)
      ->type_name("[Q,...]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(check_level);
}

/// Marks an option as one for tables alone.
CLI::Option* for_tables(CLI::Option* option, TableRequest& request) {
  return option->allow_extra_args(false)
      ->group("Files of named arrays")
      ->each([&request, option](const std::string& /*value*/) {
        request.option = option->get_name();
      });
}

void add_table_options(CLI::App* command, TableRequest& request) {
  for_tables(command->add_option("--include", request.rules.include,
                                 "Only the names that match, such as '*.weight'"),
             request)
      ->type_name("PATTERN");
  for_tables(command->add_option("--exclude", request.rules.exclude, "Not the names that match"),
             request)
      ->type_name("PATTERN");
  for_tables(command->add_option("--top", request.most_rows, "Print only this many rows"), request)
      ->type_name("N")
      ->check(check_rows);
}

/// Each value is X, or PATTERN=X for the arrays whose names match.
void add_tolerance(CLI::App* command, const std::string& name, const std::string& summary,
                   double& plain, std::vector<std::pair<std::string, double>>& rules,
                   TableRequest& table) {
  const auto take = [&, name](const std::vector<std::string>& words) {
    int plain_ones = 0;
    for (const std::string& word : words) {
      const std::size_t at = word.rfind('=');
      if (at != std::string::npos) {
        rules.emplace_back(word.substr(0, at), number_in(word.substr(at + 1)));
        table.option = name + " with a pattern";
      } else if (plain = number_in(word); ++plain_ones > 1) {
        throw CLI::ValidationError(name, "is given twice without a pattern");
      }
    }
    rules.emplace_back("*", plain);
  };
  command->add_option_function<std::vector<std::string>>(name, take, summary)
      ->type_name("[PATTERN=]X")
      ->allow_extra_args(false)
      ->check(check_tolerance);
}

CLI::App* add_stats(CLI::App& app, StatsRequest& request, Settings& settings) {
  CLI::App* command = add_command(app, "stats", "Describe the values in files", settings);
  command->add_option("FILE", request.files, "The files to describe")->required();
  command
      ->add_option(
          "--axis", request.axes,
          "Also describe each channel, along these axes: 0 for a recording, 0,1 for an image")
      ->type_name("N,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command->add_flag("--exact", request.exact,
                    "Give the true sum, mean and norm_l2, rounded once: the same on every device");
  DistributionRequest& distribution = request.distribution;
  add_quantiles(command, distribution.levels, "");
  CLI::Option* histogram =
      command
          ->add_option("--histogram", distribution.bins,
                       std::string("Count the values in this many equal bins, or in ") + usual_bins)
          ->type_name("[BINS]")
          ->check(check_bins);
  add_range(command, distribution.range,
            "The histogram's first and last edge; by default min and max")
      ->needs(histogram);
  add_table_options(command, request.table);
  add_file_options(command, settings);
  return command->footer(stats_footer);
}

CLI::App* add_compare(CLI::App& app, CompareRequest& request, Settings& settings) {
  CLI::App* command = add_command(
      app, "compare", "Compare two files; elements match if |GOT - WANT| <= atol + rtol |WANT|",
      settings);
  command->add_option("WANT", request.want, "The reference")->required();
  command->add_option("GOT", request.got, "The file to check, with the same names and shapes")
      ->required();
  TableRequest& table = request.table;
  add_tolerance(command, "--atol", "Absolute tolerance, 0 by default", request.atol,
                table.rules.atol, table);
  add_tolerance(command, "--rtol", "Relative tolerance, 0 by default", request.rtol,
                table.rules.rtol, table);
  add_quantiles(command, table.rules.quantiles, " of the error");
  command->add_option("--peak", request.peak, "The full-scale value, which adds psnr_db")
      ->check(check_peak);
  command->add_option("--diff", request.diff, "Draw the mismatches in this PNG, BMP or PPM file");
  add_table_options(command, table);
  const auto rename = [&table](const std::vector<std::string>& words) {
    for (const std::string& word : words)
      table.rules.rename.emplace_back(word.substr(0, word.find('=')),
                                      word.substr(word.find('=') + 1));
  };
  for_tables(command->add_option_function<std::vector<std::string>>(
                 "--rename", rename, "Replace text in GOT's names; ^ is the start and $ the end"),
             table)
      ->type_name("FROM=TO")
      ->check(check_rename);
  add_file_options(command, settings);
  return command->footer(compare_footer);
}

CLI::App* add_eval(CLI::App& app, EvalRequest& request, Settings& settings) {
  static const std::map<std::string, io::Colormap> colormaps{
      {"grey", io::Colormap::grey},
      {"heat", io::Colormap::heat},
      {"diverging", io::Colormap::diverging}};
  CLI::App* command = add_command(app, "eval", "Evaluate an expression over files", settings);
  command->add_option("EXPRESSION", request.expression, "Such as 'max(abs_diff(x, y))'")
      ->required();
  command->add_option("INPUT", request.inputs, "A name for each file")->type_name("NAME=FILE");
  CLI::Option* output = command->add_option("-o,--output", request.output,
                                            "Write a .npy, .wav, .png, .bmp, .pgm or .ppm file");
  add_range(command, request.range, "The values of an image's first and last colour")
      ->needs(output);
  command
      ->add_option_function<std::string>(
          "--colormap", [&](const std::string& name) { request.colormap = colormaps.at(name); },
          "An image's colours, grey by default")
      ->check(CLI::IsMember(colormaps))
      ->needs(output);
  command->add_option("--rate", request.rate, "A WAV file's sample rate; by default the inputs'")
      ->needs(output);
  command
      ->add_option("--sample-format", request.sample_format,
                   "A WAV file's samples: uint8, int9 to int32, float32 or float64; by "
                   "default the inputs'")
      ->type_name("FORMAT")
      ->needs(output);
  add_file_options(command, settings);
  return command->footer(eval_footer);
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Statistics, comparisons and expressions over arrays in files.", "lanefold");
  app.set_version_flag("--version", "lanefold " + std::string(version()));
  app.footer(footer);
  app.require_subcommand(0, 1);

  Settings settings;
  // In CLI11 2.1, a subcommand's `envname` wins over the option itself.
  const char* default_device = std::getenv("LANEFOLD_DEVICE");
  if (default_device != nullptr && *default_device != '\0') settings.device = default_device;

  StatsRequest stats;
  CompareRequest compare;
  EvalRequest eval;
  std::vector<std::string> functions;
  const CLI::App* stats_command = add_stats(app, stats, settings);
  const CLI::App* compare_command = add_compare(app, compare, settings);
  const CLI::App* eval_command = add_eval(app, eval, settings);
  CLI::App* functions_command =
      app.add_subcommand("functions", "List the functions of eval, or explain some of them");
  functions_command->add_option("NAME", functions, "A function to explain, with its options");
  const CLI::App* devices_command =
      add_command(app, "devices", "List the devices, and say why any kind is missing", settings);

  try {
    app.parse(with_usual_values(argc, argv));
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitStatus::success;
  } catch (const CLI::ParseError& error) {
    throw std::runtime_error(std::string(error.what()) + "; see lanefold --help");
  }
  if (stats_command->parsed()) return run_stats(stats, settings, std::cout);
  if (compare_command->parsed()) return run_compare(compare, settings, std::cout);
  if (eval_command->parsed()) return run_eval(eval, settings, std::cout);
  if (functions_command->parsed()) return run_functions(functions, std::cout);
  if (devices_command->parsed()) return run_devices(settings, std::cout);
  throw std::runtime_error(
      "name a command: stats, compare, eval, functions or devices; see lanefold --help");
}

}  // namespace
}  // namespace lanefold::cli

int main(int argc, char** argv) {
  namespace cli = lanefold::cli;
  try {
    const cli::ExitStatus status = cli::run(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    return static_cast<int>(cli::report_failure(error));
  }
}
