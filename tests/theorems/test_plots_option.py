"""`plots=False` removes sampled figures, and no checked line."""

import pytest

import proofs
from proofs.documents.model import Chart, FigureGrid


def count_plots(proved):
    return sum(isinstance(block, (Chart, FigureGrid)) for block in proved.document.blocks)


@pytest.mark.parametrize("name", ["activation-derivatives", "universal-approximation"])
def test_proof_without_plots_has_same_checked_lines(name):
    full, plain = proofs.prove(name), proofs.prove(name, plots=False)
    assert plain.as_json() == full.as_json()
    assert count_plots(plain) == 0 < count_plots(full)
