# Turns 1080p video by a quarter, for a panel that stands upright. A frame has 6 MB, and a Zynq-7020 holds 0.6.
version: 1
inputs:
  camera: {shape: [1080, 1920, 3], type: uint8}
layers:
  - {name: columns, op: transpose, inputs: [camera], perm: [1, 0, 2]}
  - {name: panel, op: flip, inputs: [columns], axis: 1}
outputs: [panel]
options: {project_name: rotate, part: xc7z020clg400-1, memory_bits: 64, port_format: video, lanes: 3, free_running: true}
