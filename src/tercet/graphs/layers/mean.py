from tercet.graphs.layers.sage import SAGE


class MeanLayer(SAGE):
    """h'(v) = W mean(h(u) for u in N(v)) + B h(v)

    The basic form of neighbourhood aggregation. Edge weights make the mean a weighted one.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, "mean", concat=False)
