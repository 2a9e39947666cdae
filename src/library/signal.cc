#include "ops/signal.h"
#include <cmath>
#include "library/family.h"
#include "ops/audio.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::library {
namespace {

Value rfft(const Call& call) {
  const Value x = call.floats(0);
  const int64_t length = call.has("fft_length") ? call.at_least("fft_length", 1) : x.dim(-1);
  return ops::dft(ops::unsqueeze(x, {-1}), -2, length, true);
}

Body part(int index) {
  return [=](const Call& call) {
    const Value pairs = ops::as_pairs(call.input(0));
    require(is_float(pairs.dtype()) && pairs.rank() > 0 && pairs.dim(-1) == 2,
            "input 'x': expected complex numbers or pairs of floats, got {}", pairs.type());
    return ops::take(pairs, -1, index);
  };
}

Value spectrogram(const Call& call) {
  const Value x = call.ranked(call.floats(0), 0, 2);
  const Value power =
      ops::power_spectrogram(widen(x), call.at_least("window_size", 2), call.at_least("stride", 1));
  return cast(call.flag("squared") ? power : ops::sqrt(power), x.dtype());
}

Value mfcc(const Call& call) {
  const Value x = call.floats(0);
  require(x.rank() > 0 && x.dim(-1) >= 2,
          "input 'spectrogram': expected at least 2 bins, got shape {}", x.shape());
  const ops::Cepstrum cepstrum{call.positive("sample_rate"), call.within("low_hertz", 0, HUGE_VAL),
                               call.number("high_hertz"), call.at_least("filters", 1),
                               call.at_least("coefficients", 1)};
  require(cepstrum.high_hertz > cepstrum.low_hertz,
          "attribute 'high_hertz': expected more than {}, got {}", cepstrum.low_hertz,
          cepstrum.high_hertz);
  require(cepstrum.coefficients <= cepstrum.filters,
          "attribute 'coefficients': expected at most {}, got {}", cepstrum.filters,
          cepstrum.coefficients);
  return cast(ops::mfcc(widen(x), cepstrum), x.dtype());
}

}  // namespace

void add_signal(Family family) {
  family.add(
      "rfft(x) -> y", {integer("fft_length", unset)},
      "The Fourier transform of the last axis, cut or filled to fft_length, as [..., bins, 2].",
      rfft);
  family.add("real(x) -> y", {},
             "The real parts of complex numbers, or of pairs along the last axis.", part(0));
  family.add("imag(x) -> y", {}, "The imaginary parts, as in real.", part(1));
  family.add("audio_spectrogram(samples) -> y",
             {integer("window_size", required), integer("stride", required), flag("squared")},
             "The magnitudes of the spectra of Hann-windowed frames, from [samples, channels] to "
             "[channels, frames, bins].",
             spectrogram);
  family.add(
      "mfcc(spectrogram) -> y",
      {number("sample_rate", required), number("low_hertz", "20"), number("high_hertz", "4000"),
       integer("filters", "40"), integer("coefficients", "13")},
      "The mel-frequency cepstral coefficients of a squared spectrogram.", mfcc);
}

}  // namespace foveal::library
