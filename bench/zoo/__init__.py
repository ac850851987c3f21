"""Twelve real architectures with seeded random weights. Nothing is downloaded."""

from zoo.classifiers import CLASSIFIERS
from zoo.decoders import DECODERS
from zoo.encoders import ENCODERS
from zoo.generators import GENERATORS

MODELS = CLASSIFIERS | ENCODERS | GENERATORS | DECODERS
