# python train.py model=gdn_neg level=general train.steps=2000
# python train.py -m model=gdn_pos,gdn_neg seed=0,1      (several runs, one after another)
# python train.py 'level=[aperiodic,general]'            (one run on both; also task and format)
# python train.py scale=paper dry_run=true               (its size, memory and time)
#
# Later wins: this file, the scale, the model, the task, the experiment, the command line.
# `python train.py --help` shows this file with the values that your command would use.
defaults:
  - eval   # `python eval.py --help` explains eval.*, plot.*, device and threads
  - _self_
  - scale: laptop    # tiny, laptop, small, paper
  - model: gdn_neg   # any file of model/
  - level: general   # r_trivial, aperiodic, soluble, general
  - task: paper      # paper (as published), strict, small; group, growing, modular, recall, flip_flop
  - format: code     # code, spreadsheet, ruler, rooms, cubes, lights
  - experiment: null

seed: 0
run_dir: null   # null: runs/<model>-<level>-<seed>-<hash of the settings>

model:
  match_parameters: null   # a number, or a model's name: sets model.feed_forward to match it
  first_decay: 0.0         # the first layer's state decays by at least this much per token
  loops: 1                 # times that the stack of layers is run, with the same weights
  tuning: true             # false sets aside the `tuned` list of the model's file

train:
  steps: 4000
  batch: 512                # per step and over all processes, in batch_unit
  batch_unit: assignments   # assignments (the opening ones too) or tokens
  supervision: state        # answer, all, written, state, scratchpad
  scratchpad_every: 6       # statements after which a scratchpad has the state written out
  label_smoothing: 0.3
  z_loss: 0.0
  weights: null             # of a mixture's names, such as '{general:3}'; any other weighs 1
  init_from: null           # a finished run, whose weights this one starts from
  penalty: 0.0              # final weight of the mixers' own penalties; it rises linearly from 0

  lengths: [8, 16, 32, 64, 128, 256]
  length_cap: 256           # longer training leaves the protocol, and shows in `variant`
  window: null              # tokens; packs programs end to end, with nothing reset between them
  schedule: ladder          # ladder: from the task's gentlest programs up to the whole task;
                            # curriculum: one length after another; mixed: all in every step
  stages: []                # easier tasks of your own to pass first, in place of the ladder:
                            # [{length: 8, variables: [2, 4], values: 10, filler_shares: [0]}, ...]
                            # docs/training.md lists all the keys of a stage.
  final_share: 0.0          # share of the steps kept for the whole task, even if a stage stalls
  restart_every: 0          # steps after which a run that is still in a stage draws new weights;
                            # 0: never
  promote_at: 0.9           # running answer accuracy that moves the curriculum on
  review: 0.1               # share of curriculum steps that go back to an earlier stage or length
  drill: 0.0                # share of the steps on the whole task that keep to the programs
                            # with its longest chains: few resets and no filler
  loops: fixed              # fixed: model.loops; random: from 1 to that, anew in each step;
                            # log: with the logarithm of the length, and model.loops at the longest
  keep_every: 0             # steps after which the weights are kept, to be scored too; 0: never

  optimizer: muon           # adamw or muon
  lr: 1e-2
  gate_lr_factor: 1.0       # gates with one output a head learn this many times as fast;
                            # any factor but 1 also frees them from weight decay
  gate_warmup: 0.0          # share of the steps over which that factor rises from 1
  betas: [0.9, 0.95]
  weight_decay: 0.01
  warmup: 0.02              # share of the steps over which the learning rate rises from 0
  decay: 0.7                # share of the steps, at the end, over which it falls to 0
  clip: 1.0                 # largest gradient norm; null: none
  bf16: true                # autocast on CUDA; a CPU always trains in fp32

  # The rest does not change what is learned, and may differ when a run is resumed.
  micro_batch_tokens: 16384 # a larger batch accumulates gradients over micro-batches of this size
  log_every: 50
  validate_every: 500
  validation_samples: 32    # 0: no validation
  checkpoint_every: 500
  check_mixers: true        # first run `statebench check`
  evaluate: true            # evaluate when training ends
  compile: false            # torch.compile
  fused: true               # fused AdamW
  prefetch: false           # make the next batch in a thread, in pinned memory on CUDA
  recompute: false          # activation checkpointing
  autotune: false           # time every launch of the Triton kernels first, which takes minutes

wandb:
  mode: disabled            # disabled, offline, online
  project: statebench
  entity: null
  group: null

grid: [[]]                  # set by experiments: rows of overrides, with comma lists
