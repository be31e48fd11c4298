import torch
from torch import Tensor

from tercet.kernels.products import complex_product
from tercet.links.factorized import Factorized
from tercet.links.models.recipes import Recipe, diagonal_recipe
from tercet.links.relations import Relations, Tables
from tercet.links.shape import GraphShape


class ComplEx(Factorized):
    """Re(sum(h * r * conj(t))), over complex numbers

    Trouillon et al. 2016. An entity is dim / 2 complex numbers. Relations start near the identity.
    """

    dim_multiple = 2
    is_complex = True
    is_linear = True

    @staticmethod
    def new_relations(count: int, dim: int) -> Tables:
        identity = torch.tensor([1.0, 0.0]).repeat(dim // 2)
        return {"factor": identity + 1e-3 * torch.randn(count, dim)}

    def query(self, anchors: Tensor, relations: Relations) -> Tensor:
        return complex_product(anchors, relations["factor"])

    def invert(self, tables: Tables) -> Tables:
        real, imaginary = tables["factor"].unflatten(1, (-1, 2)).unbind(2)
        return {"factor": torch.stack([real, -imaginary], 2).flatten(1)}

    @classmethod
    def defaults(cls, shape: GraphShape) -> Recipe:
        return diagonal_recipe(shape)
