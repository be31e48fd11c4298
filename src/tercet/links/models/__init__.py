"""The built-in models, by name."""

from tercet.links.factorized import Factorized
from tercet.links.models.complex import ComplEx
from tercet.links.models.distmult import DistMult
from tercet.links.models.kg2e import KG2E
from tercet.links.models.rescal import RESCAL
from tercet.links.models.rotate import RotatE
from tercet.links.models.transd import TransD
from tercet.links.models.transe import TransE, TransEL1
from tercet.links.models.transh import TransH
from tercet.links.models.transr import TransR

MODELS: dict[str, type[Factorized]] = {
    "complex": ComplEx,
    "distmult": DistMult,
    "rescal": RESCAL,
    "rotate": RotatE,
    "transe": TransE,
    "transe-l1": TransEL1,
    "transh": TransH,
    "transr": TransR,
    "transd": TransD,
    "kg2e": KG2E,
}
