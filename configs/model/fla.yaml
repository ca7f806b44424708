# A layer of flash-linear-attention, on a GPU. Add its own options, as in +model.mixers.fla.num_heads=4.
pattern: [fla]
mixers:
  fla:
    target: statebench.models.fla_layer.FlaLayer
    layer: GatedDeltaNet
    bf16: true
match_parameters: null   # its sizes are the library's
