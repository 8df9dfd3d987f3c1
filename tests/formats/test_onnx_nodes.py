"""The onnx package's own tests of single nodes. Tusker may refuse one, but never answer wrongly."""

import importlib
import pkgutil
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from peers import attempt, onnx

SOURCE = Path(__file__).parents[2]

# Every case of these must be answered, but for those with three spatial axes or a second output.
WHOLE = [
    "resize",
    "averagepool_1d",
    "averagepool_2d",
    "maxpool_1d",
    "maxpool_2d",
    "conv",
    "softmax",
    "logsoftmax",
]
LEFT = ["3d", "uint8", "integer", "expanded", "cross_entropy", "causal", "empty"]
LEAST_ANSWERED = 300


@pytest.fixture(scope="module")
def cases():
    """Those of the operators that the manual lists. Making all the others would take most of a minute."""
    listed = re.search(r"## ONNX files.*?\n## ", (SOURCE / "docs/convert.md").read_text(), re.S)[0]
    names = {word.lower() for word in re.findall(r"\b[A-Z]\w+", listed)} | {"batchnorm", "instancenorm"}
    node = importlib.import_module("onnx.backend.test.case.node")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in pkgutil.iter_modules(node.__path__):
            if module.name.replace("_", "") in names:
                importlib.import_module(f"{node.__name__}.{module.name}")
    return node._NodeTestCases


def with_constants(case, variable):
    """The case's model, with all but its first `variable` inputs stored in it."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for port, value in list(zip(case.model.graph.input, case.data_sets[0][0], strict=True))[variable:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), port.name))
    return model


def is_float(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype == np.float32


def test_none_is_wrong(cases, tmp_path):
    answered, wrong, missing = set(), [], []
    for case in cases:
        inputs, outputs = case.data_sets[0]
        if (
            not inputs
            or not is_float(inputs[0])
            or not all(isinstance(x, np.ndarray | np.generic) for x in inputs)
        ):
            continue
        floats = next((k for k, x in enumerate(inputs) if not is_float(x)), len(inputs))
        for variable in {1, floats}:
            (tmp_path / "m.onnx").write_bytes(with_constants(case, variable).SerializeToString())
            (tmp_path / "in.bin").write_bytes(b"".join(x.tobytes() for x in inputs[:variable]))
            done = attempt(
                "run", tmp_path / "m.onnx", "--raw", tmp_path / "in.bin", "-o", tmp_path / "out.bin"
            )
            assert done.returncode in (0, 1), (case.name, done.stderr)
            if done.returncode:
                whole = any(case.name.startswith(f"test_{name}") for name in WHOLE)
                if variable == 1 and whole and not any(word in case.name for word in LEFT):
                    missing.append((case.name, done.stderr))
                continue
            answered.add(case.name)
            ours = np.fromfile(tmp_path / "out.bin", np.float32)
            expected = np.concatenate([np.ravel(y) for y in outputs]) if all(map(is_float, outputs)) else None
            if (
                expected is None
                or ours.shape != expected.shape
                or not np.allclose(ours, expected, 1e-3, 1e-4, True)
            ):
                wrong.append(case.name)
    assert not wrong
    assert not missing
    assert len(answered) >= LEAST_ANSWERED, len(answered)
