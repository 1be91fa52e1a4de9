"""Type aliases for the NumPy arrays that several packages pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]  # of a factor or a score, with NaN where there is none
Floats = NDArray[np.floating]
Numbers = NDArray[Any]  # of any numeric type
Ids = NDArray[np.int64]  # numbers of cells, units or rows
Mask = NDArray[np.bool_]
Shapes = NDArray[np.object_]  # shapely geometries
