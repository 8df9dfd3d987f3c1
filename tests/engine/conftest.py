import os

import pytest


@pytest.fixture(scope="session")
def write_cases(tmp_path_factory):
    """Gives (folder, case) for ordinary and for wide random graphs; TUSKER_GRAPHS multiplies their number."""
    graphs = pytest.importorskip("random_graphs")

    def write(ordinary, wide):
        work, times, cases = tmp_path_factory.mktemp("graphs"), int(os.environ.get("TUSKER_GRAPHS", "1")), []
        cases += [graphs.Case(seed) for seed in range(ordinary * times)]
        with pytest.MonkeyPatch.context() as patch:  # several vectors of channels, and several bands of rows
            patch.setattr(graphs, "CHANNELS", [3, 8, 31, 32, 48, 63, 64, 65, 96, 130])
            cases += [graphs.Case(seed, runs=4) for seed in range(10**6, 10**6 + wide * times)]
        for number, case in enumerate(cases):
            (folder := work / str(number)).mkdir()
            (folder / "model.tflite").write_bytes(case.model)
            (folder / "in.bin").write_bytes(case.inputs)
        return [(work / str(number), case) for number, case in enumerate(cases)]

    return write
