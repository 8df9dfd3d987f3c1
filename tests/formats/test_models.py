"""Whole models from elsewhere, and the commands as users type them."""

import json
import zipfile
from pathlib import Path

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
    shared,
    tusker,
)

Image = pytest.importorskip("PIL.Image")

SHARED_ONNX = {
    "hbonext_v12": (1, 3, 32, 32),
    "mnist_cntk": (1, 1, 28, 28),
    "mobilenet_v2_035_128": (1, 3, 128, 128),
}
COLOURS = {"blue": (0, 0, 1), "green": (0, 1, 0), "red": (1, 0, 0)}


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """A folder for each colour, of noise with that tint."""
    folder, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(3)
    for name, tint in COLOURS.items():
        (folder / name).mkdir()
        for i in range(12):
            pixels = random.uniform(0, 180, (9, 8, 3)) + 70 * np.array(tint)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{i}.png")
    return folder


def colour_model(path, order=COLOURS, bias=(0.0, 0.0, 0.0)):
    n = networks.Network()
    scores = n.Gemm(
        n.Flatten(n.GlobalAveragePool("x")), [[5.0 * c for c in COLOURS[k]] for k in order], bias, transB=1
    )
    onnx.save(n.model(scores, 13), path)
    return path


def quantize(model, data, *options):
    done = tusker("quantize", model, "--data", data, "-o", model.with_suffix(".tflite"), "--json", *options)
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("name", SHARED_ONNX)
def test_shared_onnx_agrees_with_onnxruntime_and_compiles(name, pictures, tmp_path):
    model, inputs = shared(f"models/onnx/{name}.onnx"), networks.inputs(4, SHARED_ONNX[name])
    np.testing.assert_allclose(in_tusker(model, inputs, tmp_path), in_onnxruntime(model, inputs), 0, 1e-4)
    tusker("quantize", model, "--data", pictures, "--samples", 2, "-o", tmp_path / "int8.tflite")
    tusker(
        "compile", tmp_path / "int8.tflite", "--target", "cortex-m4", "--name", "model", "-o", tmp_path / "c"
    )
    assert (tmp_path / "c" / "model.h").exists()


@pytest.mark.parametrize("name", ["mobilenet_v1_025_96_features", "mobilenet_v2_035_96_features"])
def test_float_tflite_agrees_with_litert(name, tmp_path):
    model, inputs = shared(f"models/pretrained/{name}.tflite"), networks.inputs(2, (1, 96, 96, 3))
    assert relative_error(in_tusker(model, inputs, tmp_path), LiteRT(model).run(inputs)) < 1e-4


def test_dilation_as_tensorflow_spells_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "compiler")
    b = pytest.importorskip("builder").Builder()

    def real(*shape, data=None):
        return b.tensor(shape, dtype=np.float32, data=data)

    x, block = real(1, 6, 6, 2), b.integers([2, 2])
    y = b.op("SPACE_TO_BATCH_ND", [x, block, b.integers([[2, 2], [2, 2]])], real(4, 5, 5, 2))
    layer = [y, real(1, 3, 3, 2, data=networks.inputs(18, ())), real(2, data=[0.5, -0.5])]
    options = {"padding": 1, "strideW": 1, "strideH": 1, "depthMultiplier": 1}
    y = b.op("DEPTHWISE_CONV_2D", layer, real(4, 3, 3, 2), "DepthwiseConv2D", **options)
    y = b.op("BATCH_TO_SPACE_ND", [y, block, b.integers([[0, 0], [0, 0]])], real(1, 6, 6, 2))
    model, int8, inputs = tmp_path / "float", tmp_path / "int8", abs(networks.inputs(16, (1, 6, 6, 2)))
    model.write_bytes(b.finish([x], [y]))
    exact = LiteRT(model).run(inputs)
    np.testing.assert_allclose(in_tusker(model, inputs, tmp_path), exact, 0, 1e-4)
    tusker("quantize", model, "--raw", tmp_path / "in.bin", "-o", int8)
    peer = LiteRT(int8)
    ours = in_tusker(int8, peer.encode(inputs), tmp_path)
    assert relative_error(peer.decode(ours), exact) < 0.02
    np.testing.assert_array_equal(ours, in_tflite_micro(int8, peer.encode(inputs)))


def test_labels_and_preparation_travel_in_every_format(pictures, tmp_path):
    model = colour_model(tmp_path / "net.onnx", ["red", "blue", "green"])
    tusker(
        "export",
        model,
        "--labels",
        "red,blue,green",
        "--fit",
        "crop",
        "--format",
        "float32",
        "-o",
        tmp_path / "f",
    )
    for form in ["float32", "float16", "int8-weights", "int8", "onnx"]:
        data = ["--data", pictures] if form == "int8" else []
        tusker("export", tmp_path / "f", "--format", form, "-o", tmp_path / form, *data)
        report = json.loads(tusker("eval", tmp_path / form, pictures, "--json").stdout)
        assert (report["accuracy"], report["preparation"][:4]) == (1, "crop")


@pytest.mark.parametrize(
    ("arch", "options"), [("hbonext-v1.2b", ["--width", "0.25"]), ("338b", ["--input", "16x16x3"])]
)
def test_a_run_exports_five_ways(arch, options, pictures, tmp_path):
    run = tmp_path / "run"
    training = ["--epochs", 1, "--batch", 16, "--split", "random", "--target", "none", "--normalise", "image"]
    tusker("train", "--arch", arch, "--data", pictures, "-o", run, *training, *options)
    for form in ["float32", "float16", "int8-weights", "int8", "onnx"]:
        tusker("export", run, "--format", form, "-o", tmp_path / form)
    peer = LiteRT(tmp_path / "int8")
    first = networks.inputs(3, peer.input["shape"][[0, 3, 1, 2]]) / 2
    last = channels_last(first)
    exact = in_tusker(run / "model-float.tflite", last, tmp_path)
    np.testing.assert_allclose(in_onnxruntime(tmp_path / "onnx", first), exact, 0, 1e-4)
    for form in ["float32", "float16", "int8-weights"]:
        np.testing.assert_allclose(
            LiteRT(tmp_path / form).run(last), in_tusker(tmp_path / form, last, tmp_path), 0, 1e-4
        )
    sizes = [(tmp_path / form).stat().st_size for form in ["float32", "float16", "int8-weights"]]
    assert sizes == sorted(sizes, reverse=True)
    ours = in_tusker(run / "model.tflite", peer.encode(last), tmp_path)
    np.testing.assert_array_equal(in_tflite_micro(tmp_path / "int8", peer.encode(last)), ours)
    np.testing.assert_allclose(peer.decode(peer.run(peer.encode(last))), peer.decode(ours), 0, 0.03)
    tusker("compile", tmp_path / "int8", "--target", "cortex-m7", "--name", "model", "-o", tmp_path / "c")


def test_quantize_reports_accuracy_and_takes_the_labels_that_fit(pictures, tmp_path):
    report, _ = quantize(colour_model(tmp_path / "net.onnx"), pictures)
    assert (report["float_accuracy"], report["int8_accuracy"], report["compared"]) == (1, 1, 36)
    assert tusker("run", tmp_path / "net.tflite", pictures / "red" / "0.png").stdout.startswith("red")


def test_labels_in_another_order_are_not_guessed(pictures, tmp_path):
    report, warning = quantize(colour_model(tmp_path / "net.onnx", ["blue", "red", "green"]), pictures)
    assert "float_accuracy" not in report
    assert "--labels" in warning
    assert tusker("run", tmp_path / "net.tflite", pictures / "red" / "0.png").stdout.startswith("1")


def test_pictures_without_labels_serve(pictures, tmp_path):
    report, _ = quantize(colour_model(tmp_path / "net.onnx"), pictures / "red")
    assert (report["calibrated"], report["agreement"]) == (12, 1)


def test_normalisation_is_built_in(pictures, tmp_path):
    model = colour_model(tmp_path / "net.onnx", bias=(0.0, 0.0, 9.0))  # it expects red to be lowered
    labels = ["--labels", "blue,green,red"]
    assert quantize(model, pictures, *labels)[0]["int8_accuracy"] < 0.4
    assert quantize(model, pictures, *labels, "--mean", "0.9,0,0", "--std", "0.5")[0]["int8_accuracy"] == 1


def test_the_layer_that_loses_most_comes_first(tmp_path):
    n = networks.Network()
    spread = np.array(
        [1, 1, 1, 1, 1, 12.0]
    )  # one channel takes the whole range, and the next layer undoes that
    uneven = n.Conv(n.conv(), n.weights(6, 6, 1, 1) * spread.reshape(6, 1, 1, 1))
    onnx.save(
        n.model(n.Conv(uneven, n.weights(6, 6, 1, 1) / spread.reshape(1, 6, 1, 1)), 13), tmp_path / "net.onnx"
    )
    networks.inputs(16).tofile(tmp_path / "in.bin")
    done = tusker(
        "quantize", tmp_path / "net.onnx", "--raw", tmp_path / "in.bin", "-o", tmp_path / "out", "--json"
    )
    assert json.loads(done.stdout)["layers"][0]["name"] == uneven


def test_weights_in_a_file_beside_the_model(tmp_path):
    whole, inputs = networks.save("residual", tmp_path / "whole.onnx"), networks.inputs(2)
    split = tmp_path / "split.onnx"
    onnx.save(onnx.load(whole), split, save_as_external_data=True, location="split.data", size_threshold=0)
    np.testing.assert_array_equal(in_tusker(split, inputs, tmp_path), in_tusker(whole, inputs, tmp_path))
    (tmp_path / "split.data").write_bytes(b"short")
    assert "cut short" in refusal(split)
    split.write_bytes(split.read_bytes().replace(b"split.data", b"../an.data"))
    assert "not a file beside the model" in refusal(split)


def test_an_input_with_its_channels_last_stays_so(pictures, tmp_path):
    n = networks.Network()
    scores = n.Flatten(n.GlobalAveragePool(n.Transpose("x", perm=[0, 3, 1, 2])))
    onnx.save(n.model(scores, 13, (1, 9, 8, 3)), tmp_path / "net.onnx")
    assert quantize(tmp_path / "net.onnx", pictures, "--labels", "red,green,blue")[0]["int8_accuracy"] == 1


def refusal(model):
    message = tusker("export", model, "-o", model.with_name("out.onnx"), status=1).stderr
    assert model.name in message
    assert not model.with_name("out.onnx").exists()
    return message


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda n: n.ArgMax(n.LSTM(n.LSTM("x"))), "unsupported operators: LSTM, ArgMax"),
        (lambda n: n.Relu(n.QuantizeLinear("x", 0.1)), "QDQ format"),
        (lambda n: n.DequantizeLinear(n.QuantizeLinear("x", 0.1), 0.2), "same scale"),
        (lambda n: n.MatMulInteger("x", "x"), "QDQ format"),
        (lambda n: n.conv(channels=(4, 5)), "do not match the 3 channels"),
        (lambda n: n.Conv("x", "x"), "must be constant"),
        (lambda n: n.Relu("nowhere"), '"nowhere"'),
        (lambda n: n.Add("x", n.ConstantOfShape([10000, 10000])), "far more constants"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(build, words, tmp_path):
    n = networks.Network()
    onnx.save(n.model(build(n), 13), tmp_path / "net.onnx")
    assert words in refusal(tmp_path / "net.onnx")


def test_a_dynamic_picture_size_is_refused(tmp_path):
    n = networks.Network()
    onnx.save(n.model(n.conv(), 13, ("n", 3, "h", "w")), tmp_path / "net.onnx")
    assert "axis 2 has no fixed size" in refusal(tmp_path / "net.onnx")


@pytest.mark.parametrize("kept", [0, 2, 100, -3])
def test_a_file_that_is_cut_short_is_refused(kept, tmp_path):
    model = networks.save("residual", tmp_path / "net.onnx")
    model.write_bytes(model.read_bytes()[:kept])
    assert "damaged" in refusal(model)


def test_a_failure_leaves_the_earlier_model_whole(pictures, tmp_path):
    model = colour_model(tmp_path / "net.onnx")
    quantize(model, pictures)
    int8 = tmp_path / "net.tflite"
    before = int8.read_bytes()
    np.full(216, np.nan, np.float32).tofile(tmp_path / "nan.bin")
    assert (
        "not a number"
        in tusker("quantize", model, "--raw", tmp_path / "nan.bin", "-o", int8, status=1).stderr
    )
    assert "nothing" in tusker("quantize", model, "--data", tmp_path / "nothing", "-o", int8, status=1).stderr
    assert (
        "already int8"
        in tusker("quantize", int8, "--data", pictures, "-o", tmp_path / "again", status=1).stderr
    )
    assert "--data" in tusker("export", model, "--format", "int8", "-o", int8, status=1).stderr
    assert (
        "--mean"
        in tusker("quantize", model, "--data", pictures, "--mean", "1,2", "-o", int8, status=2).stderr
    )
    assert int8.read_bytes() == before


@pytest.mark.parametrize("appended_alone", [False, True])
def test_labels_packed_as_metadata_are_read(pictures, appended_alone, tmp_path):
    model = tmp_path / "packed.tflite"
    tusker("export", colour_model(tmp_path / "net.onnx"), "--format", "float32", "-o", model)
    archive = tmp_path / "labels.zip" if appended_alone else model
    with zipfile.ZipFile(archive, "a") as packed:
        packed.writestr("about.txt", "one line")
        packed.writestr("labels.txt", "first\r\nsecond\r\nthird one\r\n")
    if appended_alone:
        model.write_bytes(model.read_bytes() + archive.read_bytes())
    assert tusker("run", model, pictures, "--csv").stdout.splitlines()[0].endswith("first,second,third one")


def test_the_case_of_packed_labels(pictures):
    header = tusker("run", shared("cases/zip-labels.tflite"), pictures, "--csv").stdout.splitlines()[0]
    assert header.endswith("elephant,human,livestock,empty")


def test_calibration_does_not_depend_on_the_vector_width(pictures, tmp_path, monkeypatch):
    model, made = colour_model(tmp_path / "net.onnx"), set()
    for kernels in "", "portable":
        monkeypatch.setenv("TUSKER_KERNELS", kernels)
        quantize(model, pictures)
        made.add((tmp_path / "net.tflite").read_bytes())
    assert len(made) == 1
