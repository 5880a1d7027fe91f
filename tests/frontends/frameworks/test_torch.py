"""Modules of PyTorch and Brevitas."""

import copy
import re
import runpy

import numpy as np
import pytest
from support import ROOT

import hlsgen
from hlsgen.graph.layers import layer_types
from hlsgen.graph.network import Dense

pytestmark = pytest.mark.xdist_group("frameworks")


def test_a_float_module(torch, tmp_path, capfd):
    nn = torch.nn

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.features = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.Dropout(), nn.Flatten())
            self.relu, self.fc = nn.ReLU(inplace=True), nn.Linear(18, 4)

        def forward(self, image, offset, unused):
            hidden = self.relu(self.features(image))
            return {"scores": self.fc(hidden) + self.relu(offset), "relu": (hidden, None)}

    model = Network()
    model.features[1].running_mean += 0.3
    example = (torch.randn(1, 2, 5, 4), -np.ones((1, 4)), torch.zeros(1))
    before, seed = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    layers = {
        "fc": {"reuse_factor": 9, "precision": "fixed<18,5>"},
        "features.0": {"reuse_factor": 2},
        "ReLU": {"lanes": 2},
        "features": {"precision": "fixed<17,4>"},
    }
    project = hlsgen.convert(model, tmp_path, example=example, layers=layers)
    assert capfd.readouterr() == ("", "")
    assert model.training and all(torch.equal(x, before[name]) for name, x in model.state_dict().items())
    assert (example[1] == -1).all() and torch.equal(seed, torch.get_rng_state())
    assert (list(project.input_shapes), list(project.output_shapes)) == (
        ["image", "offset", "unused"],
        ["scores", "relu_0"],
    )
    types = layer_types(project._contents.graph)
    assert (str(types["fc"]), str(types["features.3"])) == ("fixed<18,5>", "fixed<17,4>")

    data = {"image": torch.randn(6, 2, 5, 4), "offset": torch.randn(6, 4), "unused": torch.zeros(6)}
    with torch.no_grad():
        expected = model.eval()(*(x.clone() for x in data.values()))["scores"]
        model.fc.weight.neg_()  # as if training went on
    result = project.verify({name: x.numpy() for name, x in data.items()})
    assert result.source["framework"] == "PyTorch"
    np.testing.assert_allclose(result.outputs["scores"].reshape(6, 4), expected, atol=0.02)


def test_a_brevitas_module(torch, brevitas, tmp_path):
    import brevitas.nn as qnn
    from brevitas.quant import Int16Bias

    model = torch.nn.Sequential(
        qnn.QuantIdentity(bit_width=6, return_quant_tensor=True),
        qnn.QuantLinear(7, 9, weight_bit_width=3, bias_quant=Int16Bias),
        torch.nn.BatchNorm1d(9),
        qnn.QuantReLU(bit_width=3, return_quant_tensor=True),
        qnn.QuantLinear(9, 4, bias=False, weight_bit_width=4),
        qnn.QuantIdentity(bit_width=5, return_quant_tensor=True),
    )
    x = torch.randn(64, 7)
    model(x).value.sum().backward()
    project = hlsgen.convert(model, tmp_path, example={"input": x[:1]}, layers={"1": {"reuse_factor": 7}})
    assert model.training and model[1].weight_quant.export_handler is None
    graph = project._contents.graph
    assert graph.inputs["input"].type.width == 6
    assert [np.abs(each.op.weights).max() for each in graph.nodes if isinstance(each.op, Dense)] == [3, 7]
    result = project.verify(x.numpy(), tolerance=1e-6)
    np.testing.assert_allclose(result.outputs, model.eval()(x).value.detach(), rtol=1e-6)
    steps = project._contents.framework.run({"input": x[:1].numpy()}, list(graph.layers))
    assert steps.keys() >= {"0", "3", "5"}


def test_brevitas_attention(torch, brevitas, tmp_path):
    import brevitas.nn as qnn

    class SelfAttention(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.attention = qnn.QuantMultiheadAttention(4, 2, batch_first=True)

        def forward(self, x):
            return self.attention(x, x, x)[0]

    model, x = SelfAttention(), torch.randn(8, 3, 4)
    model(x)
    project = hlsgen.convert(model, tmp_path, example=x[:1])
    np.testing.assert_allclose(project.golden(x.numpy()[:, None])[:, 0], model.eval()(x).detach(), atol=1e-5)


def test_a_scatter_by_mean_is_right_and_a_wrong_export_is_refused(torch, tmp_path, monkeypatch):
    class Means(torch.nn.Module):
        def forward(self, x, to):
            start, to = x[:5], to[:, None].expand(-1, 3)
            return torch.cat([start.scatter_reduce(0, to, x, "mean", include_self=own) for own in (False, True)])

    x, to = torch.rand(4, 9, 3) * 2 - 1, torch.randint(5, (4, 9))
    got = hlsgen.convert(Means(), tmp_path, example=(x[0], to[0])).golden({"x": x.numpy(), "to": to.numpy()})
    np.testing.assert_allclose(got, torch.stack([*map(Means(), x, to)]), atol=0.002)
    # PyTorch's own translation keeps the last update.
    monkeypatch.setattr("hlsgen.frontends.torch.module.TRANSLATIONS", {})
    with pytest.raises(hlsgen.Error, match="output 'output': PyTorch's exporter changes what the model computes"):
        hlsgen.convert(Means(), tmp_path, example=(x[0], to[0]))


def test_refusals(torch, tmp_path):
    nn, x = torch.nn, torch.zeros(1, 4)

    class Branching(nn.Module):
        def forward(self, x):
            return x if x.sum() > 0 else -x

    cases = [
        (nn.ReLU(), {}, "give `example`"),
        (nn.ReLU(), {"example": "x"}, "`example` must be a tensor"),
        (nn.ReLU(), {"example": x, "dims": {"n": 2}}, "leave `dims` out"),
        (
            nn.Sequential(nn.ReLU(), nn.Linear(3, 2)),
            {"example": x},
            r"layer '1' \(Linear\): it cannot run on `example`",
        ),
        (nn.Sequential(nn.ReLU(), Branching()), {"example": x}, r"layer '1' \(Branching\): PyTorch cannot export it"),
        (nn.Sequential(nn.ReLU(), nn.ELU(500.0)), {"example": x}, r"layer '1' \(ELU\), in its node"),
    ]
    for model, options, message in cases:
        with pytest.raises(hlsgen.Error, match=message):
            hlsgen.convert(model, tmp_path, **options)


@pytest.mark.parametrize(("name", "clocks"), [("graph_network", 48), ("streaming_audio", 128)])
def test_examples_from_training_to_verilog(torch, open_tools, tmp_path, monkeypatch, capsys, name, clocks):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / f"examples/{name}.py"))
    printed = capsys.readouterr().out
    assert "PASS: the Verilog" in printed and "against the source model in PyTorch" in printed
    assert int(printed.split("%")[0]) >= 80
    assert float(re.search(r"([\d.]+) per frame", printed)[1]) <= clocks
