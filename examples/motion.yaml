# Motion detection on a video port: a pixel turns red where its brightness differs from the last picture's by more than
# `threshold`, which the host sets while the video runs. Components are in AMD's order: G, B, R.
version: 1
inputs:
  camera: {shape: [120, 160, 3], type: uint8}
  last_brightness: {shape: [120, 160, 1]}
parameters:
  threshold: {value: 24, type: uint8}
layers:
  - {name: weighted, op: multiply, inputs: [camera], value: [0.625, 0.125, 0.25]}
  - {name: luma, op: sum, inputs: [weighted], axis: 2, keepdims: true}
  - {name: brightness, op: astype, inputs: [luma], type: uint8}
  - {name: change, op: subtract, inputs: [brightness, last_brightness]}
  - {name: amount, op: abs, inputs: [change]}
  - {name: moved, op: greater, inputs: [amount, threshold]}
  - {name: marked, op: where, inputs: [moved, camera], if_true: [0, 0, 255]}
outputs: [marked, brightness]
options:
  project_name: motion
  part: xc7z020clg400-1
  port_format: video
  free_running: true
  state: {brightness: last_brightness}
