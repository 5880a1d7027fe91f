"""Exports the tutorial's classifier of 8 x 8 images to digits.onnx. Its weights are random. It needs PyTorch."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 10)).eval()
example = (torch.zeros(1, 1, 8, 8),)
torch.onnx.export(model, example, "digits.onnx", input_names=["image"], output_names=["scores"], dynamo=False)
