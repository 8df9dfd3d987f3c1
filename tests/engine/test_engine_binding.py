"""The Python binding, as pip installs it."""

import importlib
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from emulated import SOURCE, run, self_test_on_m4

RANDOM = np.random.default_rng(1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("scikit_build_core")
    site = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", site]
    # Unoptimised, the kernels build in a fraction of the time.
    run(sys.executable, "-m", "pip", "install", *offline, "--config-settings=cmake.build-type=Debug", SOURCE)
    return site


@pytest.fixture(scope="module")
def tusker(site):
    sys.path.insert(0, str(site))
    return importlib.import_module("tusker")


@pytest.fixture
def model(tusker, elephant):
    with tusker.Model(elephant) as model:
        yield model


def noise(port):
    return RANDOM.integers(-128, 128, port.shape, np.int8)


def test_is_typed(site):
    assert (site / "tusker/py.typed").exists()


def test_random_graphs_with_any_ports(tusker, write_cases):
    port_counts = set()
    for _, case in write_cases(ordinary=80, wide=0):
        model, at, outputs = tusker.Model(case.model), 0, b""
        while at < len(case.inputs):
            inputs = []
            for port in model.inputs:
                inputs.append(np.ndarray(port.shape, port.dtype, case.inputs, at))
                at += inputs[-1].nbytes
            outputs += b"".join(output.tobytes() for output in model.run_all(*inputs))
        assert outputs == case.outputs, case.summary
        port_counts.add((len(model.inputs) > 1, len(model.outputs) > 1))
    assert {(True, False), (False, True)} <= port_counts


def test_every_type_of_port_and_a_reset(tusker):
    graphs = pytest.importorskip("typed_graphs")
    for bundle in graphs.bundles(70):
        case = graphs.TypedCase(*bundle)
        model = tusker.Model(case.model)
        assert model.has_state == any(
            f"\n{name} " in case.summary for name in ("lstm", "svdf", "stream", "accumulator")
        )
        for _ in range(2):
            case.check(
                b"".join(output.tobytes() for inputs in case.samples for output in model.run_all(*inputs))
            )
            model.reset()


def test_layout_of_an_array_does_not_matter(model):
    values = noise(model.inputs[0])
    first = model.run(values)
    for same in (np.asfortranarray(values), values.squeeze(), values[:, ::-1].copy()[:, ::-1]):
        assert np.array_equal(model.run(same), first)
    assert not np.shares_memory(first, model.run(values))


def test_wrong_inputs_are_refused(tusker, model):
    values = noise(model.inputs[0])
    for call, wrong, kind, words in [
        (model.run, values.astype(np.uint8), TypeError, "takes int8"),
        (model.run, values.swapaxes(1, 2), ValueError, "shape"),
        (model.run, values[:, :1], ValueError, "shape"),
        (model.prepare, np.zeros((9, 9)), TypeError, "float64"),
        (model.prepare, np.zeros((9, 9, 4), np.uint8), tusker.Error, "4 channels"),
        (model.prepare, np.zeros((0, 9), np.uint8), tusker.Error, "9x0"),
        (tusker.Model, "missing.tflite", tusker.Error, "missing.tflite"),
        (tusker.Model, b"not a model at all", tusker.Error, "not a .tflite"),
    ]:
        with pytest.raises(kind, match=words):
            call(wrong)
    model.close()
    with pytest.raises(ValueError, match="closed"):
        model.run(values)


def test_quantize_rounds_halves_away_and_saturates(tusker):
    port = tusker.Port(np.dtype(np.int8), (5,), 0.5, 3)
    assert port.quantize([0.25, -0.25, 1.2, np.inf, -1e9]).tolist() == [4, 2, 5, 127, -128]
    assert port.dequantize(np.int8([-128, 5])).tolist() == [-65.5, 1]


def test_threads_share_a_model(model):
    inputs = [noise(model.inputs[0]) // (k + 1) for k in range(12)]
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(model.run, inputs)), [model.run(x) for x in inputs])


@pytest.mark.parametrize("shape,dtype", [((120, 160), np.uint16), ((50, 91, 3), np.uint8)])
def test_images_and_the_example_agree_with_tusker_run(site, model, build, elephant, tmp_path, shape, dtype):
    frame = RANDOM.integers(20, 60, shape).astype(dtype)
    frame[20:45, 30:42] += 150
    pytest.importorskip("PIL.Image").fromarray(frame).save(path := tmp_path / "frame.png")
    scores = json.loads(run(build / "tusker", "run", elephant, path, "--json").stdout)[0]["scores"]
    ours = model.outputs[0].dequantize(model.run(model.prepare(frame.astype(frame.dtype.newbyteorder()))))
    assert dict(zip(model.labels, ours.ravel())) == pytest.approx(scores, abs=1e-5)
    assert model.labels[model.alert_class] == "elephant" and 0 < model.alert_threshold <= 1
    example = [sys.executable, SOURCE / "python/examples/block.py", elephant, path]
    best = max(scores, key=scores.get)
    assert f": {best} " in run(*example, env=os.environ | {"PYTHONPATH": site}).stdout.decode()


def test_compiles_as_the_command_does(tusker, site, build, elephant, tmp_path):
    options = ["--target", "cortex-m4", "--max-ram", "60K", "--json", "-o"]
    full = run(build / "tusker", "compile", elephant, *options, tmp_path / "full")
    alone = run(site / "bin/tusker-compile", elephant, *options, tmp_path / "pip", env={"PYTHONPATH": site})
    assert json.loads(full.stdout) == json.loads(alone.stdout)
    run("diff", "-r", tmp_path / "full", tmp_path / "pip")
    assert self_test_on_m4(tmp_path / "pip", "-O1")
    with pytest.raises(tusker.Error, match="cortex-m4"):
        tusker.compile(elephant, "z80", tmp_path)
    needed = run("objdump", "-p", site / "tusker/libtusker_compiler.so").stdout.decode()
    assert set(re.findall(r"NEEDED +lib(\w+)", needed)) == {"c", "m"}
