"""Each layer through import, every export and int8, against ONNX Runtime, LiteRT and TFLite Micro."""

import networks
import numpy as np
import pytest
from peers import (
    LiteRT,
    channels_last,
    in_onnxruntime,
    in_tflite_micro,
    in_tusker,
    onnx,
    relative_error,
    tusker,
)

INPUTS = networks.inputs(24)
NOT_IN_TFLITE_MICRO = {"gelu", "gelu_by_tanh"}


@pytest.fixture(params=networks.CASES)
def model(request, tmp_path):
    return networks.save(request.param, tmp_path / f"{request.param}.onnx")


def test_import_agrees_with_onnxruntime(model, tmp_path):
    np.testing.assert_allclose(in_tusker(model, INPUTS, tmp_path), in_onnxruntime(model, INPUTS), 1e-4, 1e-4)


def test_exported_onnx_agrees_with_the_original(model, tmp_path):
    tusker("export", model, "-o", tmp_path / "again.onnx")
    onnx.checker.check_model(tmp_path / "again.onnx", full_check=True)
    ours = in_tusker(tmp_path / "again.onnx", INPUTS, tmp_path)
    np.testing.assert_allclose(ours, in_onnxruntime(tmp_path / "again.onnx", INPUTS), 1e-4, 1e-4)
    np.testing.assert_allclose(ours, in_onnxruntime(model, INPUTS), 1e-4, 1e-4)


@pytest.mark.parametrize(
    ("form", "most_error"), [("float32", 1e-5), ("float16", 2e-3), ("int8-weights", 3e-2)]
)
def test_float_exports_agree_with_litert(model, form, most_error, tmp_path):
    exported = tmp_path / "exported.tflite"
    tusker("export", model, "--format", form, "-o", exported)
    ours = in_tusker(exported, channels_last(INPUTS), tmp_path)
    np.testing.assert_allclose(ours, LiteRT(exported).run(channels_last(INPUTS)), 1e-4, 1e-4)
    assert (
        relative_error(np.sort(ours), np.sort(in_onnxruntime(model, INPUTS))) < most_error
    )  # in either layout


def test_int8_is_near_float_and_the_same_everywhere(model, tmp_path):
    int8 = tmp_path / "int8.tflite"
    INPUTS.tofile(tmp_path / "calibration.bin")
    tusker("quantize", model, "--raw", tmp_path / "calibration.bin", "-o", int8)
    peer = LiteRT(int8)
    encoded = peer.encode(INPUTS)
    ours, exact = in_tusker(int8, encoded, tmp_path), in_onnxruntime(model, INPUTS)
    assert relative_error(peer.decode(ours), exact) < 0.04
    assert (
        relative_error(peer.decode(peer.run(encoded)), peer.decode(ours)) < 0.02
    )  # XNNPACK rounds differently
    if model.stem not in NOT_IN_TFLITE_MICRO:
        np.testing.assert_array_equal(ours, in_tflite_micro(int8, encoded))
