format_version: 1
package_version: 0.1.0
git_commit: eaf6ff8f7d892daa886d5396e7271421f6d085a3
model:
  name: gdn_neg
  width: 4
  layers: 2
  feed_forward: 2
  pattern: [gdn]
  mixers:
    gdn:
      heads: 1
      key_width: 2
      value_width: 2
      conv_size: 4
      decay_init: [0.001, 0.001]
      target: statebench.models.gated_deltanet.GatedDeltaNet
      beta_max: 2.0
  extra_norms: false
level: general
task:
  name: small
  variables: [2]
  values: 3
  resets: [1, 64]
  pairs: uniform
  increments: landing
  rewrites: restate
  options: published
  filler_shares: [0.0]
  filler_difficulty: easy
format:
  name: code
  instruction: Run this program, in which ?<- sets a variable only if it is unset and // starts a comment,
    then give the final value of every variable.
  names: a b c d e f g h i j k l m n o p q r s t u v w x y z
  scratch: TMP
  values: integers
  templates: {constant: '{target} <- {value};', copy: '{target} <- {source};', add: '{target} <- ({target}
      + {number}) mod {modulus};', set_if_unset: '{target} ?<- {value};', query: '{target} ?= {value};',
    easy: '// ...

      ', medium: '// note {number}: update the manual

      ', hard: '// do not run: {statement}

      '}
  cannot_say: {}
scale: tiny
seed: 0
train:
  steps: 8
  batch: 64
  batch_unit: assignments
  supervision: state
  label_smoothing: 0.3
  z_loss: 0.0
  lengths: [8, 16]
  length_cap: 256
  schedule: curriculum
  promote_at: 0.9
  review: 0.1
  optimizer: muon
  lr: 0.01
  betas: [0.9, 0.95]
  weight_decay: 0.01
  warmup: 0.02
  decay: 0.7
  clip: 1.0
  bf16: true
  micro_batch_tokens: 16384
  log_every: 1
  validate_every: 500
  validation_samples: 0
  checkpoint_every: 500
  evaluate: false
  compile: false
  fused: true
  prefetch: false
  recompute: false
  penalty: 0.0
  stages:
  - {length: 4, until: 0.5, hold: false}
  final_share: 0.0
  gate_lr_factor: 2.0
  gate_warmup: 0.0
  head_start: 1
  restart_every: 0
  autotune: false
  check_mixers: false
  init_from: null
  weights: null
eval:
  lengths: [8]
  samples: 2
  assignments: 262144
  seed: 0
  split: test
  filler_shares: [0.0]
  filler_difficulty: easy
  attention_budget: 5000000000000.0
  segment_tokens: 2048
  precision: null
  live: null
plot: {metric: exact, floor: false, slices: false}
wandb: {mode: disabled, project: statebench, entity: null, group: null}
device: cpu
threads: 1
run_dir: paused
variant: [model.feed_forward=2, model.mixers.gdn.heads=1, model.mixers.gdn.key_width=2, model.mixers.gdn.value_width=2,
  model.width=4, task.values=3, 'task.variables=[2]', train.batch=64, train.gate_lr_factor=2.0, train.head_start=1,
  'train.lengths=[8,16]', 'train.stages=[{"length":4,"until":0.5,"hold":false}]', train.steps=8]
constructed: false
mixture: []
parent: null
backend: cpu
parameters: 436
state_size: 44
wandb_id: e4161b4beb20
vocabulary: [<pad>, '0', '1', '2', a, b, TMP, '

    ', (, ), +, '...', //, ':', ;, <-, '?<-', '?=', do, manual, mod, not, note, run, the, update, '3']
