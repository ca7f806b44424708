# PD-SSM. A token's cost grows with the square of state_width, so no scale changes it.
pattern: [pd]
mixers:
  pd:
    target: statebench.models.pd_ssm.PDSSM
    state_width: 32
    matrices: 8
tuned:
  - when: {scale: tiny}   # chosen by experiment=zoo_tuning
    train: {lr: 5e-3}
