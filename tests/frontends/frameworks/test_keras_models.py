"""Keras models as a whole: names, ports, files, refusals, and the comparison with Keras."""

import json
import zipfile

import numpy as np
import pytest
from support import cli, command
from support.keras_models import both_results, model_of, samples_for, shake
from support.oracles import graph_of

import hlsgen
from hlsgen.graph.layers import layer_types
from hlsgen.graph.permute import Permute
from hlsgen.options import read_options
from hlsgen.passes.all import run_passes

pytestmark = pytest.mark.xdist_group("frameworks")


@pytest.fixture
def classifier(keras):
    L = keras.layers
    layers = [
        keras.Input((6, 5, 3), name="image"),
        L.Conv2D(4, 3, padding="same", name="features"),
        L.BatchNormalization(name="norm"),
        L.ReLU(),
        L.MaxPooling2D(),
        L.Flatten(),
        L.Dense(8, "relu", name="hidden"),
        L.Dense(3, "softmax", name="scores"),
    ]
    return shake(keras.Sequential(layers))


def test_ports_keep_their_names_and_order_and_nothing_is_transposed(keras, classifier, tmp_path):
    config, weights = classifier.get_config(), classifier.get_weights()
    project = hlsgen.convert(classifier, tmp_path)
    assert (project.input_shapes, project.output_shapes) == ({"image": (1, 6, 5, 3)}, {"scores": (1, 3)})
    *_, (_, hardware) = run_passes(graph_of(classifier), read_options())
    assert not any(isinstance(x.op, Permute) for x in hardware.nodes)
    assert "against the source model in Keras" in str(project.verify())
    assert classifier.get_config() == config and all(map(np.array_equal, classifier.get_weights(), weights))

    (x,) = samples_for(classifier, 5)
    classifier.set_weights([-each for each in weights])  # as if training went on
    assert project.verify(x).passed
    assert "framework" not in hlsgen.load(tmp_path).verify(x).source


def test_the_results_compared_are_those_of_keras(keras, classifier, tmp_path):
    project = hlsgen.convert(classifier, tmp_path)
    classifier.get_layer("hidden").activation = keras.activations.tanh
    with pytest.raises(hlsgen.MismatchError, match="hidden"):
        project.verify()


def test_layers_answer_to_their_names_and_classes(classifier, tmp_path):
    types = layer_types(graph_of(classifier, layers={"hidden": {"precision": "ufixed<9,4>"}}))
    assert str(types["hidden"]) == "ufixed<9,4>" and types["hidden/Gemm"].width > 9

    def multipliers(layers):
        return hlsgen.convert(classifier, tmp_path, layers=layers).report().to_dict()["multipliers"]

    by_name = multipliers({"hidden": {"reuse_factor": 48}, "scores": {"reuse_factor": 24}})
    assert multipliers({"Dense": {"reuse_factor": 48}, "sco*": {"reuse_factor": 24}}) == by_name == multipliers({}) + 5
    assert graph_of(classifier, layers={"hidden": {"weight_precision": "fixed<6,1>"}}).picks.accuracy is None
    with pytest.raises(hlsgen.Error, match="did you mean 'hidden'"):
        graph_of(classifier, layers={"hiden": {"reuse_factor": 2}})


def test_dictionaries_nested_models_shared_layers_and_open_sizes(keras):
    L = keras.layers
    a, b, shared = keras.Input((None, 3)), keras.Input((3,), dtype="int32"), L.Dense(3, name="shared")
    inner = keras.Sequential(
        [keras.Input((3,)), L.Dense(4, name="wide"), L.Dense(2, "tanh", name="deep")], name="inner"
    )
    pooled = shared(L.GlobalMaxPooling1D()(a))
    model = keras.Model({"track": a, "count": b}, {"deep": pooled, "sum": inner(pooled + shared(b)), "same": pooled})
    with pytest.raises(hlsgen.Error, match="--dims track:1=SIZE"):
        graph_of(model)
    graph = graph_of(
        model,
        dims={"track:1": 7},
        layers={"shared": {"precision": "fixed<14,6>"}, "inner": {"precision": "fixed<9,2>"}},
    )
    assert {name: x.shape for name, x in graph.inputs.items()} == {"track": (1, 7, 3), "count": (1, 3)}
    assert set(graph.outputs) == {"deep", "sum", "same"} and graph.inputs["count"].type.is_integer
    assert {str(layer_types(graph)[name]) for name in ("shared", "shared#2")} == {"fixed<14,6>"}
    assert graph.outputs["sum"].type.width == 9 < layer_types(graph)["wide"].width


def test_an_embedding_gets_whole_indices(keras, tmp_path):
    model = keras.Sequential([keras.Input((5,)), keras.layers.Embedding(1000, 4), keras.layers.LSTM(2)])
    words = np.random.default_rng(0).integers(1000, size=(8, 5)).astype("f4")
    expected = keras.ops.convert_to_numpy(model(words))
    np.testing.assert_allclose(
        hlsgen.convert(model, tmp_path).golden(words), expected, atol=0.01 * np.abs(expected).max()
    )


def test_an_attention_mask_from_an_input(keras):
    def attend(x, keep):
        return keras.layers.MultiHeadAttention(2, 2)(x, x, attention_mask=keep > -0.5)

    model = model_of(keras, attend, (4, 3), (4, 4))
    data = [np.rint(x * 64) / 64 for x in samples_for(model)]
    data[1][..., 0] = 1
    ((ours, theirs),) = both_results(keras, model, data)
    np.testing.assert_allclose(ours, theirs, atol=0.01 * np.abs(theirs).max())


def test_refusals_name_the_layer_and_its_class(keras, tmp_path):
    L = keras.layers

    class Doubled(L.Dense):
        def call(self, x):
            return 2 * super().call(x)

    class Whole(keras.Model):
        def call(self, x):
            return x

    altered = L.Dense(2, name="a")
    altered.call = lambda x: 1 + x[..., :2]
    cases = {
        r"2 layers are refused:\n  layer 'a' \(Lambda\).*\n  layer 'b' \(Doubled\)": lambda x: Doubled(2, name="b")(
            L.Lambda(abs, name="a")(x)
        ),
        r"layer 'a' \(Dropout\): it is called with training=True": lambda x: L.Dropout(0.5, name="a")(x, training=True),
        r"layer 'a' \(Dense\): its activation 'abs'": L.Dense(2, abs, name="a"),
        r"layer 'a' \(Dense\): with its settings, Keras computes something else": altered,
        r"layer 'a' \(LSTM\): its call is not converted .*'mask'": lambda x: L.LSTM(2, name="a")(x, mask=x[..., 0] > 0),
        r"layer 'a' \(ELU\), in its node 'a' \(Elu\): alpha": L.ELU(500.0, name="a"),
    }
    for message, function in cases.items():
        with pytest.raises(hlsgen.Error, match=message):
            hlsgen.convert(model_of(keras, function, (3, 4)), tmp_path)
    for model, message in [
        (Whole(), r"\(Whole\) has a `call`"),
        (keras.Sequential([L.Dense(2)]), "no inputs yet"),
        (L.Dense(2), "no model"),
    ]:
        with pytest.raises(hlsgen.Error, match=message):
            hlsgen.convert(model, tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_command_takes_a_file_and_finds_a_back_end(keras, classifier, tmp_path, monkeypatch):
    classifier.compile("adam", loss=lambda a, b: (a - b) ** 2)  # which is never loaded
    classifier.save(tmp_path / "m.keras")
    monkeypatch.delenv("KERAS_BACKEND")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    printed = command("csim", "m.keras", cwd=tmp_path).communicate()[0]
    assert "PASS" in printed and "in Keras" in printed and "Warning" not in printed


def function(module, name):
    return {"module": module, "class_name": "function", "config": name, "registered_name": name}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"activation": {"class_name": "__lambda__", "config": {"value": ["", None, None]}}}, "Python code"),
        ({"activation": function("keras.utils", "get_file")}, "'get_file' of the module 'keras.utils'"),
        ({"activation": function("marker", "relu")}, "of the module 'marker'"),
        ({"activation": "set_internal_sigmoid('real')"}, "its activation"),
        ({"kernel_quantizer": "safe_eval"}, "its kernel_quantizer"),
        ({"kernel_initializer": {"module": "keras_hub.marker", "class_name": "Zeros", "config": {}}}, "keras_hub"),
        (
            {"kernel_initializer": {"module": "keras.initializers", "class_name": "TFSMLayer", "config": {}}},
            "TFSMLayer",
        ),
        ({"class_name": "Lambda"}, r"'hidden' \(Lambda\)"),
        ({"class_name": "TorchModuleWrapper"}, r"'hidden' \(TorchModuleWrapper\)"),
    ],
)
def test_a_file_never_runs_code(keras, classifier, tmp_path, monkeypatch, change, message):
    classifier.save(tmp_path / "given.keras")
    with zipfile.ZipFile(tmp_path / "given.keras") as given, zipfile.ZipFile(tmp_path / "m.keras", "w") as changed:
        config = json.loads(given.read("config.json"))
        layer = config["config"]["layers"][-2]
        (layer if "class_name" in change else layer["config"]).update(change)
        changed.writestr("config.json", json.dumps(config))
        changed.writestr("model.weights.h5", given.read("model.weights.h5"))
    monkeypatch.setattr(keras.saving, "load_model", lambda *_, **__: pytest.fail("Keras was given the file"))
    with pytest.raises(hlsgen.Error, match=message) as refusal:
        hlsgen.convert(tmp_path / "m.keras", tmp_path / "p")
    assert "layer 'hidden'" in str(refusal.value)


def test_a_file_with_operations_and_wrapped_layers_loads(keras, tmp_path):
    L = keras.layers
    model = model_of(
        keras, lambda x: L.Bidirectional(L.RNN(L.GRUCell(2)))(keras.ops.relu(x[:, 1:] * np.ones(3)) + 1), (4, 3)
    )
    model.save(tmp_path / "m.keras")
    assert graph_of(tmp_path / "m.keras").outputs.keys() == set(model.output_names)


def test_damaged_files(keras, classifier, tmp_path):
    classifier.save(tmp_path / "m.keras")
    data = (tmp_path / "m.keras").read_bytes()
    (tmp_path / "short.keras").write_bytes(data[: len(data) // 2])
    with zipfile.ZipFile(tmp_path / "empty.keras", "w") as file:
        file.writestr("config.json", "[]")
        file.writestr("model.weights.h5", "")
    for name, message in [("short", "this is no .keras file"), ("empty", "cannot load it"), ("absent", "No such file")]:
        result = cli("convert", tmp_path / f"{name}.keras", "-o", tmp_path / "p")
        assert result.exit_code and message in result.output
