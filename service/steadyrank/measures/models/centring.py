"""From intensities, or from relative values such as TPM, to logarithms that samples can be compared in.

Each sample's median difference from the features' medians is taken out, on the logarithms of the values
above 0. For intensities a 0 is then missing. For relative values it is real: they become log2(x + c), where
c is the greatest of the samples' least values above 0. The medians and c are learnt from some samples, so
that others can be put on their scale without moving it.

>>> Amounts(np.array([[128.0, 512, 0], [256, 1024, 64]]), is_relative=False).of_all().tolist()
[[7.5, 9.5, nan], [7.5, 9.5, 5.5]]
"""

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

LOGARITHMS = 64
"""Intensities that stay below this are logarithms already."""
_FEWEST_ABOVE = 3


class Amounts:
    """A matrix with samples in rows."""

    def __init__(self, values: Numbers, is_relative: bool) -> None:
        self._values, self._is_relative = values, is_relative
        self.takes_logarithm = is_relative or bool(np.fmax.reduce(values, axis=None) >= LOGARITHMS)
        seen = np.where(values > 0 if self.takes_logarithm else values != 0, values, np.nan)
        self._logs = np.ascontiguousarray(np.log2(seen) if self.takes_logarithm else seen)

    def of_all(self) -> Numbers:
        return self.ready(np.arange(len(self._logs)), len(self._logs))

    def ready(self, samples: NDArray[np.intp], trained: int) -> Numbers:
        """These samples, on the scale of the first `trained` of them."""
        centred = self._centred(samples, trained)
        if not self._is_relative:
            return centred
        amounts = np.where(self._values[samples] == 0, 0, np.exp2(centred))
        return np.log2(amounts + np.exp2(_least_seen_by_all(centred[:trained])))

    def are_common(self) -> NDArray[np.bool_]:
        """The features that are worth testing: of relative values, those that are over c in three samples."""
        if not self._is_relative:
            return np.ones(self._logs.shape[1], np.bool_)
        centred = self._centred(np.arange(len(self._logs)), len(self._logs))
        return np.count_nonzero(centred > _least_seen_by_all(centred), axis=0) >= _FEWEST_ABOVE

    def _centred(self, samples: NDArray[np.intp], trained: int) -> Numbers:
        logs = self._logs[samples]
        logs -= np.nan_to_num(medians(logs - medians(logs[:trained].T)))[:, None]
        return logs


def _least_seen_by_all(logs: Numbers) -> float:
    return float(np.fmax.reduce(np.fmin.reduce(logs, axis=1)))


def medians(rows: Numbers) -> Numbers:
    """Of each row, without its missing values. It is several times as quick as NumPy's `nanmedian`."""
    ordered, sizes, every = (
        np.sort(rows, axis=1),
        np.count_nonzero(~np.isnan(rows), axis=1),
        np.arange(len(rows)),
    )
    return (ordered[every, (sizes - 1) // 2] + ordered[every, sizes // 2]) / 2
