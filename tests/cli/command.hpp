// Runs the `lanefold` command that lies beside this program.
#pragma once

#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "io/files.hpp"

namespace lanefold::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using ::testing::HasSubstr;
using ::testing::StartsWith;

struct Outcome {
  int status;
  std::string out;
  std::string err;
  std::int64_t peak_bytes;

  /// The parser is strict: it takes no NaN and nothing after the value.
  [[nodiscard]] Json json() const { return Json::parse(out); }
};

class Command : public WithFiles {
 protected:
  /// `before` and `after` are shell text around the command.
  Outcome run(const Words& arguments,
              const std::string& before = "LANEFOLD_DEVICE=", const std::string& after = "") {
    const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "lanefold";
    std::string line = before + " '" + program.string() + "'";
    for (const std::string& argument : arguments) line += " '" + argument + "'";
    line += " >'" + path("out") + "' 2>'" + path("err") + "' " + after;
    Words shell{"sh", "-c"};
    const std::array<char*, 4> words{shell[0].data(), shell[1].data(), line.data()};
    pid_t child = 0;
    EXPECT_EQ(posix_spawnp(&child, "sh", nullptr, nullptr, words.data(), environ), 0);
    int status = 0;
    rusage usage{};
    wait4(child, &status, 0, &usage);
    return {WEXITSTATUS(status), contents(path("out")), contents(path("err")),
            usage.ru_maxrss * 1024};
  }

  Words devices() {
    const Json listing = run({"devices", "--json"}).json();
    Words names;
    for (const Json& device : listing["devices"]) names.push_back(device["name"]);
    EXPECT_FALSE(names.empty());
    return names;
  }

  template <class T>
  std::string vector(const std::string& name, const std::string& code, const std::vector<T>& data) {
    return write(name,
                 npy("'" + code + "'", "(" + std::to_string(data.size()) + ",)", bytes_of(data)));
  }

  static void expect_error(const Outcome& outcome, const Words& parts) {
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, StartsWith("lanefold: "));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    for (const std::string& part : parts) EXPECT_THAT(outcome.err, HasSubstr(part));
  }

  static void expect_fields(const Outcome& outcome, const std::string& fields) {
    ASSERT_EQ(outcome.err, "");
    const Json got = outcome.json();
    const Json want = Json::parse(fields);
    for (const auto& field : want.items()) {
      EXPECT_EQ(got.at(field.key()), field.value()) << field.key();
    }
  }
};

}  // namespace lanefold::test
