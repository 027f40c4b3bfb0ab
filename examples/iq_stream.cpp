// Blocks of int16 IQ samples stream from the host. One stream copies the next block while another
// measures this one: power, peak and its index, clipping and a Q15 correlation, all in one pass.
//
// Usage: lanefold_iq_stream [DEVICE]     "cpu" by default, or "cuda"
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <lanefold/lanefold.hpp>
#include <random>
#include <span>
#include <vector>

namespace lf = lanefold;

namespace {

constexpr int blocks = 16;
constexpr int block_length = 1 << 16;
constexpr int full_scale = 32767;

/// A tone, with noise, clipped as a converter would.
std::vector<lf::cint16> tone(int length, double amplitude, double noise) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> hiss(-1, 1);
  const auto convert = [&](double level) {
    return static_cast<std::int16_t>(std::clamp<long>(
        std::lround(amplitude * level + noise * hiss(random)), -full_scale - 1, full_scale));
  };
  std::vector<lf::cint16> samples(length);
  for (int i = 0; i < length; ++i)
    samples[i] = {convert(std::cos(0.1 * i)), convert(std::sin(0.1 * i))};
  return samples;
}

struct Report {
  double power = 0;       ///< the mean squared magnitude
  std::int64_t peak = 0;  ///< the largest squared magnitude
  std::int64_t peak_index = 0;
  std::int64_t clipped = 0;
  lf::cint32 correlation{};  ///< the sum of conj(pilot) times the sample, over 2^15

  friend bool operator==(const Report&, const Report&) = default;
};

/// The reports of all the blocks, on the device: an array for each member.
struct Reports {
  explicit Reports(const lf::Device& device)
      : power(device, {blocks}),
        peak(device, {blocks}),
        peak_index(device, {blocks}),
        clipped(device, {blocks}),
        correlation(device, {blocks}) {}

  lf::Array<double> power;
  lf::Array<std::int64_t> peak;
  lf::Array<std::int64_t> peak_index;
  lf::Array<std::int64_t> clipped;
  lf::Array<lf::cint32> correlation;
};

/// The plan for block 0. Bindings point it at the others.
lf::Plan plan_for(const lf::Array<lf::cint16>& x, const lf::Array<lf::cint16>& pilot,
                  const Reports& reports) {
  const auto energy = lf::abs_squared(x);
  const auto clips = [](const auto& part) { return part >= full_scale || part <= -full_scale; };
  return lf::compile(
      lf::into(reports.power.select(0, 0), lf::mean(energy)),
      lf::into(reports.peak.select(0, 0), lf::max(energy)),
      lf::into(reports.peak_index.select(0, 0), lf::argmax(energy)),
      lf::into(reports.clipped.select(0, 0),
               lf::count_nonzero(clips(lf::real(x)) || clips(lf::imag(x)))),
      lf::into(reports.correlation.select(0, 0), lf::vdot<lf::cint32>(pilot, x, lf::scale(15))));
}

/// A block's way to the device. With two, one fills while the other is measured.
struct Slot {
  explicit Slot(const lf::Device& device)
      : staging(lf::pinned<lf::cint16>(device, {block_length})), samples(device, {block_length}) {}

  lf::Array<lf::cint16> staging;
  lf::Array<lf::cint16> samples;
  lf::Event copied;
};

/// Queues every block's copy and measurement, and gives the passes that the measurements took.
std::int64_t stream_blocks(const lf::Stream& work, std::span<const lf::cint16> signal,
                           const lf::Array<lf::cint16>& pilot, const Reports& reports) {
  const lf::Stream copies(work.device());
  std::array slots{Slot(work.device()), Slot(work.device())};
  const lf::Plan plan = plan_for(slots[0].samples, pilot, reports);
  std::int64_t passes = 0;
  for (int block = 0; block < blocks; ++block) {
    Slot& slot = slots[block % 2];
    slot.copied.synchronize();  // the staging array is free again
    std::copy_n(&signal[block * block_length], block_length, slot.staging.data());
    // Owned arrays order their own uses across streams: this copy follows the slot's last
    // measurement, and the next measurement follows the copy.
    lf::copy(copies, slot.samples, slot.staging);
    slot.copied = copies.record();
    const auto row = [block](const lf::AnyArray& all) {
      return lf::bind(all.select(0, 0), all.select(0, block));
    };
    const lf::Counters before = lf::counters();
    plan.run(work, lf::bind(slots[0].samples, slot.samples), row(reports.power), row(reports.peak),
             row(reports.peak_index), row(reports.clipped), row(reports.correlation));
    passes += (lf::counters() - before).passes();
  }
  copies.synchronize();
  return passes;
}

Report by_plain_loops(std::span<const lf::cint16> x, std::span<const lf::cint16> pilot) {
  Report report;
  std::int64_t total = 0;
  std::int64_t re = 0;
  std::int64_t im = 0;
  for (int n = 0; n < block_length; ++n) {
    const std::int64_t i = x[n].re;
    const std::int64_t q = x[n].im;
    const std::int64_t energy = i * i + q * q;
    total += energy;
    if (energy > report.peak) {
      report.peak = energy;
      report.peak_index = n;
    }
    report.clipped += std::max(std::abs(i), std::abs(q)) >= full_scale;
    re += pilot[n].re * i + pilot[n].im * q;
    im += pilot[n].re * q - pilot[n].im * i;
  }
  const auto q15 = [](std::int64_t sum) {
    return static_cast<std::int32_t>(std::lrint(std::ldexp(sum, -15)));
  };
  report.power = static_cast<double>(total) / block_length;
  report.correlation = {q15(re), q15(im)};
  return report;
}

/// Whether every result is right, and each block took one pass.
bool demonstrate(const lf::Device& device) {
  const std::vector<lf::cint16> signal = tone(blocks * block_length, 24000, 9000);
  const std::vector<lf::cint16> pilot = tone(block_length, 16384, 0);
  const lf::Array<lf::cint16> pilot_on_device = lf::copy_to(device, lf::view(pilot));
  const lf::Stream work(device);
  const Reports reports(device);

  const std::int64_t passes = stream_blocks(work, signal, pilot_on_device, reports);
  const auto [power, peak, peak_index, clipped, correlation] = lf::read(
      work, reports.power, reports.peak, reports.peak_index, reports.clipped, reports.correlation);

  bool right = passes == blocks;
  std::puts("block        power        peak  index  clipped  correlation");
  for (int block = 0; block < blocks; ++block) {
    const Report got{power[block], peak[block], peak_index[block], clipped[block],
                     correlation[block]};
    const bool same = got == by_plain_loops(std::span(signal).subspan(block * block_length), pilot);
    std::printf("%5d  %11.1f  %10ld  %5ld  %7ld  %d%+di%s\n", block, got.power, got.peak,
                got.peak_index, got.clipped, got.correlation.re, got.correlation.im,
                same ? "" : "  WRONG");
    right = right && same;
  }
  std::printf("%d blocks on %s took %ld passes.\n", blocks, device.name().c_str(), passes);
  return right;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return demonstrate(lf::Device(argc > 1 ? argv[1] : "cpu")) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
