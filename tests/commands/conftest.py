from dataclasses import dataclass

import pytest

from heldout.cli import main


@dataclass
class Outcome:
    status: int
    text: str

    @property
    def flat(self):
        """Without the line breaks that fit it to a terminal."""
        return " ".join(self.text.split())


@pytest.fixture
def heldout(capsys):
    """The command, run in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(one) for one in arguments])
        return Outcome(status, "".join(capsys.readouterr()))

    return run


@pytest.fixture
def fit_only(study, heldout):
    """Prepares a dataset, and fits one of its models without the others."""

    def run(model, dataset="table"):
        results = study.run(dataset, until="prepare")
        outcome = heldout("stage", "fit", dataset, model)
        assert outcome.status == 0, outcome.text
        return results

    return run
