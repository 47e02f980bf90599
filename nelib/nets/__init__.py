"""Network architectures, and agents that map observations to actions with them."""

from nelib.nets.convolutional import DigitNet, PixelNet
from nelib.nets.differentiable import LSTM, NTM, address_memory
from nelib.nets.feedforward_graph import FeedForwardGraph, FeedForwardSchema
from nelib.nets.graph import Graph, GraphPolicy
from nelib.nets.hypernetwork import HypernetworkPolicy
from nelib.nets.mlp import MLP
from nelib.nets.modulated import DenseSchema, Modulated, create_modulated_schema
from nelib.nets.normed import NormedMLP, TwoBranchCritic
from nelib.nets.plastic import Hebbian, Plasticity, abcd, constant_term_rule, freeze_weights
from nelib.nets.policy import Policy
from nelib.nets.quadtree import Quadtree
from nelib.nets.recurrent import RNN
from nelib.nets.tape import TapeMemory
from nelib.nets.wrappers import AgentWrapper

__all__ = [
    "LSTM",
    "MLP",
    "NTM",
    "RNN",
    "AgentWrapper",
    "DenseSchema",
    "DigitNet",
    "FeedForwardGraph",
    "FeedForwardSchema",
    "Graph",
    "GraphPolicy",
    "Hebbian",
    "HypernetworkPolicy",
    "Modulated",
    "NormedMLP",
    "PixelNet",
    "Plasticity",
    "Policy",
    "Quadtree",
    "TapeMemory",
    "TwoBranchCritic",
    "abcd",
    "address_memory",
    "constant_term_rule",
    "create_modulated_schema",
    "freeze_weights",
]
