// The members of a zip file, which is what a .npz is. libzip unpacks them and checks their CRCs.
#include "io/archive/archives.hpp"

#ifdef LANEFOLD_ZIP
#include <zip.h>

#include <algorithm>
#include <memory>
#include <mutex>

namespace lanefold::io {
namespace {

[[noreturn]] void refuse_zip(zip_error_t* error) {
  const int code = zip_error_code_zip(error);
  if (code == ZIP_ER_NOZIP) refuse("truncated or damaged: the zip directory at its end is missing");
  if (code == ZIP_ER_NOPASSWD) refuse("it is encrypted");
  if (code == ZIP_ER_COMPNOTSUPP) refuse("libzip lacks its method of compression; use deflate");
  refuse(std::string("damaged zip file: ") + zip_error_strerror(error));
}

/// libzip lets one thread at a time use an archive and its members.
struct Zip {
  explicit Zip(const std::filesystem::path& path) {
    int code = 0;
    handle.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
    if (handle) return;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> guard(&error, zip_error_fini);
    refuse_zip(&error);
  }

  std::unique_ptr<zip_t, decltype(&zip_discard)> handle{nullptr, zip_discard};
  std::mutex mutex;
};

class Cursor {
 public:
  Cursor(std::shared_ptr<Zip> zip, zip_uint64_t index, std::uint64_t size)
      : zip_(std::move(zip)), index_(index), size_(size) {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() {
    const std::lock_guard lock(zip_->mutex);
    file_.reset();
  }

  void read(std::uint64_t offset, std::span<char> target) {
    const std::lock_guard lock(zip_->mutex);
    if (!file_ || offset < at_) {
      file_.reset(zip_fopen_index(zip_->handle.get(), index_, 0));
      if (!file_) refuse_zip(zip_get_error(zip_->handle.get()));
      at_ = 0;
    }
    constexpr std::uint64_t most_passed = 1 << 16;
    std::string passed(std::min(offset - at_, most_passed), '\0');
    while (at_ < offset) take(std::span(passed).first(std::min(offset - at_, most_passed)));
    take(target);
    // The CRC is checked at the attempt to read past the end.
    char beyond = 0;
    if (at_ == size_ && take_some({&beyond, 1}) > 0)
      refuse("it is longer than the zip file states");
  }

 private:
  std::size_t take_some(std::span<char> target) {
    constexpr std::size_t most = 1 << 30;
    const zip_int64_t count = zip_fread(file_.get(), target.data(), std::min(target.size(), most));
    if (count < 0) refuse_zip(zip_file_get_error(file_.get()));
    at_ += count;
    return count;
  }
  void take(std::span<char> target) {
    while (!target.empty()) {
      const std::size_t count = take_some(target);
      if (count == 0) refuse("truncated: it is shorter than the zip file states");
      target = target.subspan(count);
    }
  }

  std::shared_ptr<Zip> zip_;
  zip_uint64_t index_;
  std::uint64_t size_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_{nullptr, zip_fclose};
  std::uint64_t at_ = 0;
};

}  // namespace

std::vector<Member> zip_members(const std::filesystem::path& path) {
  const auto zip = std::make_shared<Zip>(path);
  std::vector<Member> members;
  const zip_uint64_t count = zip_get_num_entries(zip->handle.get(), 0);
  for (zip_uint64_t index = 0; index < count; ++index) {
    zip_stat_t facts;
    if (zip_stat_index(zip->handle.get(), index, 0, &facts) != 0)
      refuse_zip(zip_get_error(zip->handle.get()));
    const std::string name = facts.name;
    if (name.ends_with("/data.pkl")) refuse(std::string(pytorch_refusal));
    if (name.ends_with('/')) continue;
    members.push_back({name, [zip, index, size = facts.size] {
                         const auto cursor = std::make_shared<Cursor>(zip, index, size);
                         return InputFile(std::bind_front(&Cursor::read, cursor), size);
                       }});
  }
  return members;
}

}  // namespace lanefold::io
#else
std::vector<lanefold::io::Member> lanefold::io::zip_members(const std::filesystem::path& /*path*/) {
  refuse("this build reads no .npz or other zip files; build it with LANEFOLD_ZIP");
}
#endif
