"""The array types that kernels take."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
# Unsigned, so that numba does not check each index for wrap-around.
Indices = NDArray[np.uint32]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Records = NDArray[np.void]
