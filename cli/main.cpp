// The arguments of the `lanefold` command, and how it ends.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>

#include "commands.hpp"
#include "lanefold/device.hpp"

namespace lanefold::cli {
namespace {

constexpr const char* footer = R"(Files may be .npy, WAV, PNG, BMP, PGM or PPM.
Exit status: 0 success or match, 1 mismatch, 2 error.

Examples:
  lanefold stats speech.wav
  lanefold compare want.npy got.npy --rtol 1e-5
  lanefold compare a.png b.png --device cuda --json)";

/// CLI11's own range checks let NaN through.
std::string check_tolerance(const std::string& text) {
  char* end = nullptr;
  const bool valid = std::strtod(text.c_str(), &end) >= 0 && !text.empty() && *end == '\0';
  return valid ? "" : "'" + text + "' is not a number of 0 or more, such as 0.5 or 1e-6";
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Statistics and comparisons of arrays in files, in one pass.", "lanefold");
  app.set_version_flag("--version", "lanefold " + std::string(version()));
  app.footer(footer);
  app.require_subcommand(0, 1);

  Settings settings;
  // In CLI11 2.1, a subcommand's `envname` wins over the option itself.
  const char* default_device = std::getenv("LANEFOLD_DEVICE");
  if (default_device != nullptr && *default_device != '\0') settings.device = default_device;
  const auto add_command = [&](const std::string& name, const std::string& summary) {
    CLI::App* command = app.add_subcommand(name, summary);
    command->add_flag("--json", settings.json, "Print one JSON object");
    return command;
  };
  const auto add_device = [&](CLI::App* command) {
    command->add_option("--device", settings.device,
                        "cpu, cuda or cuda:1; by default LANEFOLD_DEVICE, or else cpu");
  };

  StatsRequest one;
  CLI::App* stats = add_command("stats", "Describe the values in a file");
  stats->add_option("FILE", one.file, "The file to describe")->required();
  add_device(stats);

  CompareRequest two;
  CLI::App* compare = add_command(
      "compare", "Compare two files; elements match if |GOT - WANT| <= atol + rtol |WANT|");
  compare->add_option("WANT", two.want, "The reference")->required();
  compare->add_option("GOT", two.got, "The file to check, of the same shape")->required();
  compare->add_option("--atol", two.atol, "Absolute tolerance, 0 by default")
      ->check(check_tolerance);
  compare->add_option("--rtol", two.rtol, "Relative tolerance, 0 by default")
      ->check(check_tolerance);
  add_device(compare);

  CLI::App* devices = add_command("devices", "List the devices, and say why any kind is missing");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitStatus::success;
  } catch (const CLI::ParseError& error) {
    throw std::runtime_error(std::string(error.what()) + "; see lanefold --help");
  }
  if (stats->parsed()) return run_stats(one, settings, std::cout);
  if (compare->parsed()) return run_compare(two, settings, std::cout);
  if (devices->parsed()) return run_devices(settings, std::cout);
  throw std::runtime_error("name a command: stats, compare or devices; see lanefold --help");
}

/// File names and damaged headers can hold control characters.
std::string one_line(std::string message) {
  std::replace_if(
      message.begin(), message.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return message;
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
    std::cerr << "lanefold: " << cli::one_line(error.what()) << '\n';
    return static_cast<int>(cli::ExitStatus::error);
  }
}
