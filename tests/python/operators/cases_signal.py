import numpy as np
from operator_cases import INTS, X, Y, call, refuse, sample, table


def rfft(x, fft_length=None):
    bins = np.fft.rfft(x, fft_length)
    return np.stack([bins.real, bins.imag], -1)


table(
    "rfft",
    rfft,
    call(X),
    call(X, fft_length=16),
    call(X.astype(np.float64), fft_length=6),
    refuse("'fft_length'", X, fft_length=0),
    refuse("'x'", INTS),
)
for index, name in enumerate(("real", "imag")):
    table(
        name,
        getattr(np, name),
        call(X + 1j * Y),
        call(X.astype(np.float64) - 1j * Y),
        refuse("'x'", X),
    )
    table(name, lambda x, index=index: x[..., index], call(X[..., :2]))


def audio_spectrogram(samples, window_size, stride, squared=False):
    starts = np.arange(0, len(samples) - window_size + 1, stride)
    frames = (
        samples.T[:, starts[:, None] + np.arange(window_size)] * np.hanning(window_size + 1)[:-1]
    )
    return np.float32(
        np.abs(np.fft.rfft(frames, 1 << (window_size - 1).bit_length())) ** (1 + squared)
    )


SOUND = sample(0, 101, 2)
table(
    "audio_spectrogram",
    audio_spectrogram,
    call(SOUND, window_size=25, stride=10),
    call(SOUND, window_size=16, stride=7, squared=True),
    call(SOUND, window_size=102, stride=1),
    refuse("'window_size'", SOUND, window_size=1, stride=1),
)


def mfcc(spectrogram, sample_rate, low_hertz=20, high_hertz=4000, filters=40, coefficients=13):
    """Each bin is shared between the two filters whose peaks it lies between."""
    bins = spectrogram.shape[-1]
    step = sample_rate / 2 / (bins - 1)
    peaks = np.linspace(*1127 * np.log1p(np.array([low_hertz, high_hertz]) / 700), filters + 2)
    energies = np.zeros((*spectrogram.shape[:-1], filters + 2))
    for i in range(int(1.5 + low_hertz / step), min(int(high_hertz / step) + 1, bins)):
        mel = 1127 * np.log1p(i * step / 700)
        above = min(np.searchsorted(peaks, mel), filters + 1)
        share = (peaks[above] - mel) / (peaks[above] - peaks[above - 1])
        energies[..., above - 1 : above + 1] += np.sqrt(spectrogram[..., i, None]) * [
            share,
            1 - share,
        ]
    cosines = np.cos(np.pi / filters * np.outer(np.arange(filters) + 0.5, np.arange(coefficients)))
    return np.float32(
        np.log(np.maximum(energies[..., 1:-1], 1e-12)) @ cosines * np.sqrt(2 / filters)
    )


POWER = sample(0, 2, 3, 257) ** 2
table(
    "mfcc",
    mfcc,
    call(POWER, sample_rate=16000),
    call(
        POWER[..., :33], sample_rate=8000, low_hertz=300, high_hertz=3500, filters=9, coefficients=9
    ),
    call(POWER * 0, sample_rate=16000),
    refuse("'coefficients'", POWER, sample_rate=8000, filters=5),
    refuse("'high_hertz'", POWER, sample_rate=8000, high_hertz=10),
    atol=1e-4,
)
