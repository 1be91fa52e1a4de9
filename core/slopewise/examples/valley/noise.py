"""Random fields that look like landscapes."""

import numpy as np
from scipy import fft

from slopewise.arrays import Values


def spectral_noise(
    rng: np.random.Generator, side: int, feature_cells: float, smoothness: float = 2.0
) -> Values:
    """Draw a square of isotropic noise, of mean 0 and deviation 1, with patches about `feature_cells` wide.

    Finer detail fades as a power of its size, the faster the greater the `smoothness`.
    """
    # Without padding, opposite edges would match.
    padded = fft.next_fast_len(side + min(side, int(feature_cells)), real=True)
    down = (fft.fftfreq(padded) * 2 * feature_cells).astype(np.float32)
    across = (fft.rfftfreq(padded) * 2 * feature_cells).astype(np.float32)
    spectrum = fft.rfft2(rng.standard_normal((padded, padded), np.float32))
    spectrum *= (1 + down[:, None] ** 2 + across**2) ** (-smoothness / 2)
    field = fft.irfft2(spectrum, (padded, padded))[:side, :side]
    return (field - field.mean()) / field.std()
