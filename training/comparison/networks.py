"""The baselines that are networks. They get a family's folds and calibration, so only the shape differs."""

from dataclasses import replace

from training.families.fusion import Fusion, Perceptron
from training.families.mbcnn import Mbcnn, MultiBranchConvolution
from training.families.mbdnn import Mbdnn, MultiBranchNetwork
from training.family import Family
from training.memberwise.family import NetworkFamily
from training.memberwise.layout import Layout


class SingleBranchNetwork(MultiBranchNetwork):
    """`mbdnn`'s network with every column in one branch."""

    def __init__(self, layout: Layout) -> None:
        features = tuple(replace(feature, branch="all") for feature in layout.features)
        super().__init__(replace(layout, features=features))


class SingleBranchConvolution(MultiBranchConvolution):
    """`mbcnn`'s network with one tower."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, towers=1)


class SingleDnn(Mbdnn):
    """The baseline `single-dnn`."""

    network = SingleBranchNetwork


class SingleCnn(NetworkFamily):
    """The baseline `single-cnn`."""

    parts = Mbcnn.parts
    network = SingleBranchConvolution
    schedule = Mbcnn.schedule


class Mlp(NetworkFamily):
    """The baseline `mlp`: the `fusion` family's perceptron alone."""

    network = Perceptron
    schedule = Fusion.schedule


FAMILIES: dict[str, type[Family]] = {"mlp": Mlp, "single-dnn": SingleDnn, "single-cnn": SingleCnn}
