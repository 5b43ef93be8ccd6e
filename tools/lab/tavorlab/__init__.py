# SPDX-License-Identifier: GPL-2.0
"""Build and boot test machines that hold a model of the card."""

from .agent import Job, Result
from .cards import CardKind
from .config import Config
from .errors import LabError, Timeout
from .lab import Lab
from .node import Node, wait_for

__all__ = ["CardKind", "Config", "Job", "Lab", "LabError", "Node", "Result",
           "Timeout", "wait_for"]
