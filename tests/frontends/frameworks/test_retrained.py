"""With `runtime_weights`, a retrained model's weights load as its framework names and shapes them."""

import numpy as np
import pytest

import hlsgen

pytestmark = pytest.mark.xdist_group("frameworks")
OPTIONS = {"layers": {"*": {"runtime_weights": True}}}


def assert_near(got, expected):
    assert np.abs(got - expected).max() < 0.01 * np.abs(expected).max()


def test_keras(keras, tmp_path):
    def network():
        layers = keras.layers
        filters = [layers.Conv2D(3, 3, name="conv"), layers.DepthwiseConv2D(2, depth_multiplier=2, name="each")]
        return keras.Sequential([keras.Input((5, 5, 3)), *filters, layers.Flatten(), layers.Dense(4, name="fc")])

    project, retrained = hlsgen.convert(network(), tmp_path, **OPTIONS), network()
    weights = {weight.path.partition("/")[2]: weight.numpy() for weight in retrained.weights}
    x = np.random.default_rng(0).uniform(-1, 1, (8, 5, 5, 3)).astype(np.float32)
    assert_near(project.golden(x, parameters=weights), retrained.predict(x, verbose=0))


def test_torch(torch, tmp_path):
    def network():
        nn = torch.nn
        layers = nn.Sequential(nn.Conv1d(2, 3, 3), nn.BatchNorm1d(3), nn.Linear(4, 4), nn.Flatten(), nn.Linear(12, 2))
        layers(3 * torch.randn(8, 2, 6))
        return layers.eval()

    first, retrained, x = network(), network(), torch.rand(8, 2, 6)
    project = hlsgen.convert(first, tmp_path / "a", example=x[:1], **OPTIONS)
    merged = hlsgen.convert(retrained, tmp_path / "b", example=x[:1], **OPTIONS).parameters
    weights = {key: x for key, x in retrained.state_dict().items() if key[0] in "24"}
    weights |= {key: merged[key] for key in ("0.weight (merged)", "0.bias (merged)")}
    assert weights.keys() == project.parameters.keys()
    assert_near(project.golden(x.numpy(), parameters=weights), retrained(x).detach().numpy())
