"""The `simulate` source: a generating process that is written in the dataset file."""

from heldout.config.base import Section, Seed


class Simulation(Section):
    seed: Seed = 0
