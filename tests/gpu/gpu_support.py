"""Lets the GPU tests run without make, and share code with the examples and the benchmark."""

import importlib.util
import sys
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path[1:1] = [str(TOP / folder) for folder in ("tests", "examples", "bench")]

import example_checks as checks  # noqa: E402
import example_runs as runs  # noqa: E402
import harness  # noqa: E402
import nsight  # noqa: E402

__all__ = ["checks", "harness", "needs", "needs_gpu", "nsight", "runs"]

needs_gpu = unittest.skipUnless(runs.has_gpu(), "no GPU")


def needs(package):
    """Skips a test without a GPU or without that Python package."""
    return needs_gpu if importlib.util.find_spec(package) else unittest.skip(f"no {package}")
