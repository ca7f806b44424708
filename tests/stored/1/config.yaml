format_version: 1
package_version: 0.1.0
git_commit: b2445eed7b70a39ed7a9ff3fb8498842f857d341
model:
  name: gdn_neg
  width: 64
  layers: 2
  feed_forward: 128
  pattern: [gdn]
  mixers:
    gdn:
      heads: 4
      key_width: 16
      value_width: 16
      conv_size: 4
      decay_init: [0.001, 0.001]
      target: statebench.models.gated_deltanet.GatedDeltaNet
      beta_max: 2.0
  extra_norms: false
level: general
task:
  name: small
  variables: [5]
  values: 10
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
  steps: 4000
  batch: 512
  batch_unit: assignments
  supervision: state
  label_smoothing: 0.1
  z_loss: 0.0
  lengths: [8, 16, 32, 64, 128, 256]
  length_cap: 256
  schedule: curriculum
  promote_at: 0.9
  review: 0.25
  optimizer: muon
  lr: 0.01
  betas: [0.9, 0.95]
  weight_decay: 0.01
  warmup: 0.02
  decay: 0.4
  clip: 1.0
  bf16: true
  micro_batch_tokens: 16384
  log_every: 50
  validate_every: 500
  validation_samples: 32
  checkpoint_every: 500
  evaluate: true
  compile: false
  fused: true
  prefetch: false
  recompute: false
  penalty: 0.0
eval:
  lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 64000]
  samples: null
  assignments: 262144
  seed: 0
  split: test
  filler_shares: [0.0]
  filler_difficulty: easy
  attention_budget: 5000000000000.0
  segment_tokens: 2048
  precision: null
plot: {metric: exact, floor: false, slices: true}
wandb: {mode: disabled, project: statebench, entity: null, group: null}
device: cpu
threads: null
run_dir: null
variant: []
constructed: false
backend: cpu
parameters: 97776
wandb_id: 8a95295312c8
vocabulary: [<pad>, '0', '1', '2', '3', '4', '5', '6', '7', '8', '9', a, b, c, d, e, TMP, '

    ', (, ), +, '...', //, ':', ;, <-, '?<-', '?=', do, manual, mod, not, note, run, the, update, '10']
