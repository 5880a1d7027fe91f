# A radar's corner turn of 4,096 pulses with 4,096 range bins each. I and Q share 32 bits.
# A frame has 64 MiB, so it goes through the DRAM of a ZCU104, behind one 128-bit port.
version: 1
inputs:
  echoes: {shape: [4096, 4096], type: uint32}
layers:
  - {name: bins, op: transpose, inputs: [echoes], perm: [1, 0]}
outputs: [bins]
options: {project_name: corner_turn, part: xczu7ev-ffvc1156-2-e, memory_bits: 128, lanes: 4, free_running: true}
