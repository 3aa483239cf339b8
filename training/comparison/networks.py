"""The baselines that are networks. They get a family's folds and calibration, so only the shape differs."""

from dataclasses import replace

from training.families.fusion import Fusion, Perceptron
from training.families.mbcnn import Mbcnn, MultiBranchConvolution
from training.families.mbdnn import Mbdnn, MultiBranchNetwork
from training.family import Family
from training.memberwise.family import NetworkFamily
from training.memberwise.layout import Layout


class SingleBranchNetwork(MultiBranchNetwork):
    def __init__(self, layout: Layout) -> None:
        features = tuple(replace(feature, branch="all") for feature in layout.features)
        super().__init__(replace(layout, features=features))


class SingleBranchConvolution(MultiBranchConvolution):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, towers=1)


class SingleDnn(Mbdnn):
    network = SingleBranchNetwork


class SingleCnn(NetworkFamily):
    parts = Mbcnn.parts
    network = SingleBranchConvolution
    schedule = Mbcnn.schedule


class Mlp(NetworkFamily):
    network = Perceptron
    schedule = Fusion.schedule


FAMILIES: dict[str, type[Family]] = {"mlp": Mlp, "single-dnn": SingleDnn, "single-cnn": SingleCnn}
