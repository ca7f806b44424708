# @package _global_
# statebench board table=sweeps/a baselines=published out=board.md
table: null         # results.csv files, runs, sweeps or patterns, with commas between them
baselines: null     # our committed results, beside yours: published, zoo, study
filter: {}          # filter.model=gdn_neg,kda_neg filter.train.lr=0.02
out: null           # a .md, .tex or .csv; null: print
overwrite: false
labels: {}          # 'labels.gdn_neg=Gated DeltaNet'; labels.KEY= hides a setting
order: null         # the models and levels that come first: order=kda_neg,gdn_neg
# Whether a model can solve r_trivial, aperiodic, soluble and general at every length: can, partly,
# open or cannot. docs/models.md gives the reasons. For yours: '+theory.NAME=[can,can,open,cannot]'
theory:
  transformer_rope: &attention [can, partly, open, cannot]
  transformer_nope: *attention
  transformer_local: *attention
  transformer_window: [partly, partly, cannot, cannot]
  gdn_pos: &positive [can, can, open, cannot]
  hybrid_pos: *positive
  kda_pos: *positive
  mamba2: *positive
  mamba3: [can, can, can, cannot]
  gdn_exact: [can, can, open, can]
  gdn_neg: &all [can, can, can, can]
  hybrid_neg: *all
  hybrid_window: *all
  kda_neg: *all
  kda_signed: *all
  gdn2: *all
  deltaproduct: *all
  rwkv7: *all
  pd_ssm: *all
  lstm: *all
  m2rnn: *all
  slots: *all
  hybrid_slots: *all
# A sentence under any board that shows the model.
caveats:
  m2rnn: Our m2rnn learns its paper's task, S3, on one seed of three, so its failures say little.
  lstm: &small_state At 90,000 parameters, lstm and pd_ssm have states of under 200 numbers and no
    short convolution, so their failures there say little.
  pd_ssm: *small_state
  slots: &own_training The layer of slots and hybrid_slots is rounded when it is scored, and needs
    the training of experiment=slots to work so.
  hybrid_slots: *own_training
