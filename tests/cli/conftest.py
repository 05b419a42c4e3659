import json
from typing import NamedTuple

import pytest

from costsweep._app import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The one line that a user's error leaves."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self.err
        return self.err.removeprefix("costsweep: error: ")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder. Arguments that hold spaces come after it."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more):
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return command
