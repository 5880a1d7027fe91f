"""Handlers of ONNX operators. Each module is one group of `hlsgen ops`."""
