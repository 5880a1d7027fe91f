"""A user's hls4ml script with the plug-in. Each transpose has a twin that runs hls4ml's own kernel."""

import tarfile
from pathlib import Path

import numpy as np
from hls4ml.backends import get_backend
from hls4ml.model import ModelGraph
from hls4ml.model.optimizer import get_optimizer

import hlsgen

# Name: the input's shape and type, the permutation, and the result's type.
TRANSPOSES = {
    "between": ((7, 5), "ap_fixed<16,6>", (1, 0), "auto"),
    "rounded": ((4, 6, 3), "ap_fixed<14,5>", (2, 0, 1), "ap_fixed<7,3,AP_RND_CONV,AP_SAT>"),
    "whole": ((2, 3, 4, 5), "ap_uint<3>", (2, 0, 1, 3), "auto"),
}
TWINS = {f"{name}_twin": case for name, case in TRANSPOSES.items()}


def convert(folder, backend, cases, **settings):
    layers, precisions, outputs = [], {}, []

    def add(kind, name, **attributes):
        inputs = {} if kind == "Input" else {"inputs": [layers[-1]["name"]]}
        layers.append({"class_name": kind, "name": name, **inputs, **attributes})

    for name, (shape, given, perm, result) in cases.items():
        add("Input", f"{name}_in", input_shape=list(shape))
        if name.startswith("between"):
            add("Activation", f"{name}_before", activation="relu")
        add("Transpose", name, perm=list(perm))
        if name.startswith("between"):
            add("GlobalMaxPooling1D", f"{name}_after", n_in=5, n_filt=7, pool_op="Max", data_format="channels_last")
        precisions |= {f"{name}_in": {"Precision": {"result": given}}, name: {"Precision": {"result": result}}}
        outputs.append(layers[-1]["name"])
    config = get_backend(backend).create_initial_config(**{"io_type": "io_stream"} | settings)
    config |= {"OutputDir": folder, "ProjectName": "myproject", "Backend": backend}
    config["HLSConfig"] = {"Model": {"Precision": "ap_fixed<12,4>", "ReuseFactor": 1}, "LayerName": precisions}
    return ModelGraph.from_layer_list(config, layers, [f"{name}_in" for name in cases], outputs)


def left_to_hls4ml(model):
    model.write()
    return Path(model.config.get_output_dir(), "firmware/myproject.cpp").read_text().count(" nnet::transpose<")


def compare_with_twins(backend, **settings):
    model = convert(f"twins_{backend}", backend, TRANSPOSES | TWINS, **settings)
    for name in TWINS:
        for template in ("function", "config"):
            get_optimizer(f"vivado:transpose_{template}_template").transform(model, model.graph[name])
    assert left_to_hls4ml(model) == len(TWINS)
    model.compile()
    rng = np.random.default_rng(0)
    results = model.predict([rng.uniform(-6, 6, (3, *shape)) for shape, *_ in TRANSPOSES.values()] * 2)
    for got, expected in zip(results[:3], results[3:], strict=True):
        assert len(np.unique(expected)) > 5
        np.testing.assert_array_equal(got, expected)


if __name__ == "__main__":
    hlsgen.hls4ml_plugin.enable()
    hlsgen.hls4ml_plugin.enable()

    compare_with_twins("Vitis", namespace="net")
    compare_with_twins("Vivado")

    assert left_to_hls4ml(convert("parallel", "Vivado", TRANSPOSES, io_type="io_parallel")) == len(TRANSPOSES)
    wide = {"wide": ((2, 3), "ap_fixed<70,6>", (1, 0), "auto")}
    assert left_to_hls4ml(convert("vivado", "Vivado", TRANSPOSES | wide, write_tar=True)) == 1
    with tarfile.open("vivado.tar.gz") as archive:
        assert sum(name.endswith("/platforms/vivado.h") for name in archive.getnames()) == len(TRANSPOSES)
