# PD-SSM. A token's cost grows with the square of state_width, so no scale changes it.
pattern: [pd]
mixers:
  pd:
    target: statebench.models.pd_ssm.PDSSM
    state_width: 32
    matrices: 8
    gate_width: 64
    near_identity: false
    skip: true
tuned:
  - when: {scale: tiny}   # chosen on S3
    train: {optimizer: adamw, lr: 1e-2, label_smoothing: 0.0}
