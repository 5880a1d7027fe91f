"""An option has an effect, or the user is told. What a release accepted with an effect stays accepted."""

import re

import numpy as np
import pytest
from support import EXPORTS, planned, single
from support.networks import chain, plain

import hlsgen

WEIGHTS = np.arange(42).reshape(7, 6) % 5 - 2


def layered(x):
    product = (x.T.named("turn") @ WEIGHTS).named("product").relu().named("positive")
    return product.reshape(3, 10).named("rows").sum(0).named("total").flip()


@pytest.mark.parametrize(
    ("key", "option", "io_type"),
    [
        ("total", {"kernel": "nonsense"}, "io_stream"),
        ("total", {"kernel": "swap"}, "io_stream"),
        ("sum", {"kernel": "nonsense"}, "io_stream"),
        ("tot*", {"reuse_factor": 2}, "io_stream"),
        ("total", {"reuse_factor": 2}, "io_stream"),
        ("total", {"reuse_factor": 2}, "io_parallel"),
        ("rows", {"lanes": 2}, "io_stream"),
        ("total", {"lanes": 2}, "io_parallel"),
        ("*", {"lanes": 2}, "io_parallel"),
        ("turn", {"kernel": "swap"}, "io_parallel"),
    ],
)
def test_a_layer_option_with_no_effect_is_refused(key, option, io_type):
    with pytest.raises(hlsgen.Error, match=re.escape(f"layers[{key!r}]: `{next(iter(option))}` has no effect")):
        planned(single(layered, (7, 5)), layers={key: option}, io_type=io_type)


@pytest.mark.parametrize(
    ("function", "option"),
    [
        (lambda x: x.T.named("t").T, {"kernel": "swap"}),
        (lambda x: x.T.named("t").sum(), {"kernel": "copy"}),
        (lambda x: x.T.named("t").T, {"lanes": 2}),
        (lambda x: x.reshape(7, 5, 3).transpose(1, 0, 2).named("t").transpose(0, 2, 1), {"kernel": "reorder"}),
    ],
)
def test_an_option_that_a_pass_made_idle_warns(function, option):
    with pytest.warns(hlsgen.DesignWarning, match=r"layers\['t'\]: `\w+` has no effect, as the layer was merged"):
        planned(single(function, (7, 15)), layers={"t": option})


def test_a_misspelt_kernel_is_refused_though_its_layer_is_free():
    with pytest.raises(hlsgen.Error, match="unknown kernel 'swop'"):
        planned(single(lambda x: x.T.named("t").T, (7, 5)), layers={"t": {"kernel": "swop"}})


def test_a_pattern_needs_to_apply_to_one_of_its_layers_only():
    design = planned(single(layered, (7, 5)), layers={"*": {"reuse_factor": 21, "kernel": "copy"}})
    kernels = {layer.kernel.name: layer.kernel for layer in design.layers}
    assert "swap" not in kernels
    assert kernels["dense"].note == "reuse factor 21"
    with pytest.raises(hlsgen.Error, match="unknown kernel 'nonsense'"):
        planned(single(layered, (7, 5)), layers={"*": {"kernel": "nonsense"}})


def test_one_kernel_takes_one_reuse_factor():
    def layers(second):
        return {"product": {"reuse_factor": 21}, "positive": {"reuse_factor": second}}

    planned(single(layered, (7, 5)), layers=layers(21))
    with pytest.raises(hlsgen.Error, match=r"layers\['positive'\]: `reuse_factor` has no effect"):
        planned(single(layered, (7, 5)), layers=layers(6))


@pytest.mark.parametrize("option", [{"lanes": 1}, {"kernel": "swap"}, {"reuse_factor": 2}])
def test_a_node_that_is_folded_into_a_constant_takes_no_options(option):
    model = chain([plain("Transpose", "w", "folded"), plain("MatMul", "x folded")], (5, 6), w=WEIGHTS / 4)
    for key in ("folded", "Transpose"):
        with pytest.raises(hlsgen.Error, match=rf"layers\['{key}'\]: .* has no effect"):
            planned(model, layers={key: option})


def test_a_depth_for_no_fifo_gets_a_warning():
    with pytest.warns(hlsgen.DesignWarning, match="'fifo_depth' has no effect, as the design has no FIFOs"):
        planned(single(lambda x: x.relu(), (3, 5)), fifo_depth=8)


def test_a_depth_for_a_fifo_that_the_design_lacks_is_refused_with_the_nearest_name():
    model = single(lambda x: x.T.named("turn").sum(0).flip(0), (7, 5))
    name = next(iter(planned(model).depths))
    with pytest.raises(hlsgen.Error, match=f"unknown FIFO '{name}s'.*{name}"):
        planned(model, fifos={f"{name}s": 8})


def test_a_fork_is_named_after_the_kernel_before_it():
    def forked(x):
        y = x.T.named("turn").relu()
        return y + y.flip(0)

    assert planned(single(forked, (7, 5)), fifos={"turn_copy": 99}).depths["turn_copy"] == 99


@pytest.mark.parametrize("function", [lambda x: x.roll(-40, 0), lambda x: x.pad(((2, 2), (0, 0)), "wrap")])
def test_fifo_depth_leaves_a_copy_its_own_storage(tmp_path, function):
    model = single(lambda x: function(x).sum(1), (301, 40))
    depths = planned(model, fifo_depth=2).depths
    assert min(depths.values()) == 2
    assert max(depths.values()) >= 40
    assert hlsgen.convert(model, tmp_path, fifo_depth=2).report().to_dict()["cycles_per_frame"] < 700


@pytest.mark.parametrize("lanes", [None, 2])
def test_fifos_forced_too_small_in_a_u_net_are_refused_in_a_few_words(lanes):
    model = EXPORTS / "networks/unet_convt.dynamo.onnx"
    with pytest.raises(hlsgen.DeadlockError) as refusal:
        planned(model, fifo_depth=2, lanes=lanes)
    message = str(refusal.value)
    assert len(message) < 450
    assert re.match(r"FIFO '\w+' is forced to 2, and a depth of \d+ works", message)
    cures = dict(re.findall(r"FIFO '(\w+)' is forced to 2, and a depth of (\d+) works", message))
    planned(model, fifo_depth=2, lanes=lanes, fifos=cures)


def test_a_long_skip_is_told_a_depth_near_the_least():
    with pytest.raises(hlsgen.DeadlockError, match=r"a depth of 1000\d works|a depth of 1001\d works"):
        planned(single(lambda x: x - x.max(0, True), (10007, 1)), fifo_depth=2)
