"""Values that are found by a number, among sorted ones."""

import torch
from torch import Tensor


class Lookup:
    """`keys` are sorted and distinct. Any other key gets the value `usual`."""

    def __init__(self, keys: Tensor, values: Tensor, usual: float) -> None:
        self._keys, self._values, self._usual = keys, values, usual

    @classmethod
    def of_counts(cls, keys: Tensor) -> "Lookup":
        """How often each key occurs."""
        distinct, counts = keys.unique(return_counts=True)
        return cls(distinct, counts.float(), 0)

    def __getitem__(self, wanted: Tensor) -> Tensor:
        if not len(self._keys):
            return self._values.new_full(wanted.shape, self._usual)
        places = torch.searchsorted(self._keys, wanted).clamp_(max=len(self._keys) - 1)
        return self._values[places].where(self._keys[places] == wanted, self._usual)
