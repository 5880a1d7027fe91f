"""Trains a jet tagger with HGQ2, and checks its Verilog against Keras. da4ml builds the same model beside it.

Needs the extras `keras` and `rtl`, HGQ2, and the open tools. The jets are made up, so that nothing is downloaded.
"""

import os

os.environ.setdefault("KERAS_BACKEND", "torch")

import keras
import numpy as np
from da4ml.converter import trace_model
from da4ml.trace import comb_trace
from hgq.config import LayerConfigScope, QuantizerConfigScope
from hgq.layers import QDense
from hgq.utils import trace_minmax

import hlsgen

FEATURES, CLASSES = 16, 5

rng = np.random.default_rng(0)
keras.utils.set_random_seed(0)
kinds = rng.integers(CLASSES, size=6000)
centres, mixing = rng.normal(0, 0.6, (CLASSES, 8)), rng.normal(0, 0.4, (CLASSES, 8, FEATURES))
jets = np.einsum("ji,jif->jf", centres[kinds] + rng.normal(size=(len(kinds), 8)), mixing[kinds]).astype("float32")
train, test = slice(5000), slice(5000, None)

# `beta0` is the price of a bit. Training then finds a width for every weight and every value, and drops many.
with (
    LayerConfigScope(beta0=3e-5),
    QuantizerConfigScope(place="datalane", f0=3),
    QuantizerConfigScope(place=("weight", "bias"), b0=3),
):
    layers = [QDense(24, "relu", name="first"), QDense(16, "relu", name="second"), QDense(CLASSES, name="scores")]
    model = keras.Sequential([keras.Input((FEATURES,), name="jet"), *layers])
model.compile(keras.optimizers.Adam(0.03), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
model.fit(jets[train], kinds[train], batch_size=250, epochs=6, verbose=0)
trace_minmax(model, jets[train])
scores = model.predict(jets[test], batch_size=1000, verbose=0)
print(f"Keras tags {np.mean(scores.argmax(1) == kinds[test]):.1%} of {len(scores):,} new jets right")

project = hlsgen.convert(model, "jet_tagger_prj", io_type="io_parallel")
print(project.verify(jets[test], simulator="rtl", tolerance=0))
print(f"wrote {project.verilog()}")

peer, luts = comb_trace(*trace_model(model)), project.report().to_dict()["resources"]["lut"]
print(f"da4ml gives the same scores: {np.array_equal(peer.predict(jets[test]), project.predict(jets[test]))}")
print(f"LUTs by each tool's own estimate: hlsgen {luts:,}, da4ml {peer.cost:,.0f}")
