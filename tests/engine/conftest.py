import os

import pytest


def write_folders(work, cases):
    for number, case in enumerate(cases):
        (folder := work / str(number)).mkdir()
        (folder / "model.tflite").write_bytes(case.model)
        (folder / "in.bin").write_bytes(case.inputs)
    return [(work / str(number), case) for number, case in enumerate(cases)]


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
        return write_folders(work, cases)

    return write


@pytest.fixture(scope="session")
def write_layers(tmp_path_factory):
    """The same for single convolutions of one type."""
    layers = pytest.importorskip("layers")

    def write(count, dtype):
        seeds = range(count * int(os.environ.get("TUSKER_GRAPHS", "1")))
        return write_folders(tmp_path_factory.mktemp("layers"), [layers.Layer(seed, dtype) for seed in seeds])

    return write
