"""The models of an introductory neural-network course. The only dependency is NumPy."""

lazy from nncore.activations import ACTIVATIONS
lazy from nncore.competitive import CompetitiveRun, Contest, train_competitive
lazy from nncore.errors import (
    DataError,
    DivergenceError,
    NetworkError,
    NotDifferentiableError,
    NotLinearError,
    SettingError,
    ShapeError,
)
lazy from nncore.feedback import run_feedback
lazy from nncore.hebb import linear_associator, train_hebb
lazy from nncore.hopfield import Hopfield, Recall, Update
lazy from nncore.learning import LayerRun, Step
lazy from nncore.linear import collapse
lazy from nncore.logic import mcculloch_pitts
lazy from nncore.losses import LOSSES
lazy from nncore.metrics import DISTANCES, distance, distances
lazy from nncore.neighbours import Classification, NearestNeighbour
lazy from nncore.network import Network, Trace
lazy from nncore.perceptron import PerceptronRun, train_perceptron
lazy from nncore.reinforcement import RewardRun, train_reward_penalty
lazy from nncore.training import Run, train
lazy from nncore.units import Units

__all__ = [
    "ACTIVATIONS",
    "DISTANCES",
    "LOSSES",
    "Classification",
    "CompetitiveRun",
    "Contest",
    "DataError",
    "DivergenceError",
    "Hopfield",
    "LayerRun",
    "NearestNeighbour",
    "Network",
    "NetworkError",
    "NotDifferentiableError",
    "NotLinearError",
    "PerceptronRun",
    "Recall",
    "RewardRun",
    "Run",
    "SettingError",
    "ShapeError",
    "Step",
    "Trace",
    "Units",
    "Update",
    "collapse",
    "distance",
    "distances",
    "linear_associator",
    "mcculloch_pitts",
    "run_feedback",
    "train",
    "train_competitive",
    "train_hebb",
    "train_perceptron",
    "train_reward_penalty",
]
