# One small transpose in a namespace, which docs/how-to/joining.md calls from a hand-written design.
version: 1
inputs:
  rows: {shape: [16, 16], type: "fixed<16,6>"}
layers:
  - {name: columns, op: transpose, inputs: [rows]}
outputs: [columns]
options: {namespace: square, lanes: 4}
