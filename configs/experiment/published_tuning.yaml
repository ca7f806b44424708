# @package _global_
# The trials behind experiment=published, on validation programs. docs/results.md cites them.
defaults:
  - override /scale: tiny
  - override /task: paper
seed: 100
model:
  tuning: false
  width: 64
  layers: 2
  feed_forward: 32
  mixers:
    gdn: {heads: 2, key_width: 32, value_width: 32}
    attention: {heads: 2, head_width: 32}
train:
  supervision: all
  steps: 4000
  batch: 384
  lr: 1e-2
  label_smoothing: 0.0
  weight_decay: 0.0
  decay: 0.5
  review: 0.3
  final_share: 0.4
eval:
  split: validation
  lengths: [256, 1024, 4096]
  samples: 128
  attention_budget: 2e11
plot:
  metric: choice
  slices: false
grid:
  # gdn_neg on general.
  # 1
  - [model=gdn_neg, level=general, train.steps=6000, train.decay=0.8,
     "train.stages=[
       {length:8,variables:[2,4],filler_shares:[0],until:0.2},
       {length:8,variables:[4,8],filler_shares:[0],until:0.3},
       {length:8,variables:[16],filler_shares:[0],until:0.4},
       {length:16,variables:[8,16],until:0.45},
       {length:32,variables:[8,16],until:0.5},
       {length:64,until:0.55},
       {length:128}]"]
  # 2
  - [model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=2400, train.decay=0.8,
     train.label_smoothing=0.1, train.review=0.1,
     "train.stages=[
       {length:8,variables:[2,4],filler_shares:[0],resets:[1,2],until:0.2},
       {length:8,variables:[4,8],filler_shares:[0],resets:[1,2],until:0.3},
       {length:8,variables:[16],filler_shares:[0],resets:[1,2],until:0.35},
       {length:16,variables:[8,16],filler_shares:[0],resets:[1,2],until:0.4},
       {length:32,variables:[8,16],resets:[1,2],until:0.45},
       {length:64,variables:[8,16],resets:[1,2],until:0.5},
       {length:128,resets:[1,2]}]"]
  # 3
  - [model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=2400, train.decay=0.8,
     train.label_smoothing=0.1, train.review=0.1, train.final_share=0.15, train.lr=2e-2,
     "train.stages=[
       {length:8,variables:[2,4],filler_shares:[0],until:0.2},
       {length:8,variables:[4,8],filler_shares:[0],resets:[1,2],until:0.25},
       {length:8,variables:[16],filler_shares:[0],resets:[1,2],until:0.3},
       {length:16,variables:[8,16],filler_shares:[0],resets:[1,2],until:0.33},
       {length:32,variables:[8,16],resets:[1,2],until:0.36},
       {length:64,variables:[8,16],resets:[1,2],until:0.4},
       {length:128,resets:[1,2],until:0.45},
       {length:256,resets:[1,2],hold:true}]"]
  # 4
  - [model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=2400, train.decay=0.8,
     train.label_smoothing=0.1, train.review=0.1, train.final_share=0.15,
     model.mixers.gdn.key_width=48,
     &stages_4 "train.stages=[
       {length:8,variables:[2,4],filler_shares:[0],until:0.25},
       {length:8,variables:[4,8],filler_shares:[0],until:0.3},
       {length:8,variables:[16],filler_shares:[0],until:0.35},
       {length:16,variables:[8,16],filler_shares:[0],resets:[1,2],until:0.4},
       {length:32,variables:[16],resets:[1,2],until:0.45},
       {length:64,variables:[8,16],resets:[1,2],until:0.5},
       {length:128,resets:[1,2],until:0.55},
       {length:256,resets:[1,2],hold:true}]"]
  # 5
  - [model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=2400, train.decay=0.8,
     train.label_smoothing=0.1, train.review=0.1, train.final_share=0.15, train.weight_decay=0.1,
     *stages_4]
  # 6
  - [model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=3600, train.decay=0.8,
     train.label_smoothing=0.2, train.review=0.1, train.final_share=0.15, train.weight_decay=0.03,
     train.lr=5e-3,
     "train.stages=[
       {length:8,variables:[2,4],filler_shares:[0],until:0.25},
       {length:8,variables:[4,8],filler_shares:[0],until:0.3},
       {length:8,variables:[16],filler_shares:[0],until:0.35},
       {length:16,variables:[8,16],filler_shares:[0],resets:[1,2],until:0.4},
       {length:32,variables:[8,16],resets:[1,2],until:0.45},
       {length:64,resets:[1,2],until:0.5},
       {length:256,variables:[2,2,2,4,4,8,16],resets:[1,2],hold:true}]"]
  # 7
  - [model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=3600, train.decay=0.8,
     train.label_smoothing=0.2, train.review=0.1, train.final_share=0.15, train.weight_decay=0.03,
     train.lr=5e-3, train.gate_lr_factor=8,
     &stages_7 "train.stages=[
       {length:8,variables:[2,4],filler_shares:[0],until:0.25},
       {length:8,variables:[4,8],filler_shares:[0],until:0.3},
       {length:8,variables:[16],filler_shares:[0],until:0.35},
       {length:16,variables:[8,16],filler_shares:[0],resets:[1,2],until:0.4},
       {length:32,variables:[8,16],resets:[1,2],until:0.45},
       {length:64,resets:[1,2],until:0.5},
       {length:128,resets:[1,2],until:0.55},
       {length:256,variables:[2,2,2,4,4,8,16],resets:[1,2],hold:true}]"]
  # 8
  - [seed=101, model=gdn_neg, level=general, train.steps=6000, train.batch_unit=tokens,
     train.batch=3600, train.decay=0.85, train.label_smoothing=0.2, train.review=0.1,
     train.final_share=0.15, train.weight_decay=0.03, train.lr=5e-3, train.gate_lr_factor=8,
     "eval.lengths=[256,1024]", eval.samples=256, *stages_7]
  # 9
  - [seed=101, model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=3600,
     train.decay=0.85, train.label_smoothing=0.2, train.review=0.1, train.final_share=0.15,
     train.weight_decay=0.03, train.lr=5e-3, train.gate_lr_factor=8, "eval.lengths=[256,1024]",
     eval.samples=256, "model.pattern=[gdn,upper]", train.steps=5000, *stages_7,
     &upper_9 "+model.mixers.upper={
       target:statebench.models.gated_deltanet.GatedDeltaNet,
       beta_max:2.0,heads:2,key_width:32,value_width:32,conv_size:4,decay_init:[0.5,0.5]}"]
  # 10
  - [seed=102, model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=6000,
     train.decay=0.85, train.label_smoothing=0.3, train.review=0.1, train.final_share=0.15,
     train.weight_decay=0.03, train.lr=5e-3, train.gate_lr_factor=8, "eval.lengths=[256,1024]",
     eval.samples=256, "model.pattern=[gdn,upper]", train.steps=4000, *stages_7, *upper_9]
  # 11
  - [seed=102, model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=3600,
     train.decay=0.85, train.label_smoothing=0.2, train.review=0.1, train.final_share=0.15,
     train.weight_decay=0.03, train.lr=5e-3, train.gate_lr_factor=8, "eval.lengths=[256,1024]",
     eval.samples=256, "model.pattern=[gdn,upper]", train.steps=5000, *stages_7,
     &upper_11 "+model.mixers.upper={
       target:statebench.models.gated_deltanet.GatedDeltaNet,
       beta_max:2.0,heads:2,key_width:2,value_width:32,conv_size:4,decay_init:[0.5,0.5]}"]
  # 12
  - [seed=102, model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=3600,
     train.decay=0.85, train.label_smoothing=0.2, train.review=0.1, train.final_share=0.15,
     train.weight_decay=0.03, train.lr=5e-3, train.gate_lr_factor=8, "eval.lengths=[256,1024]",
     eval.samples=256, "model.pattern=[gdn,upper]", train.steps=5000, model.mixers.gdn.heads=3,
     model.feed_forward=64, *stages_7, *upper_11]
  # 13
  - [seed=101, model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=3600,
     train.decay=0.85, train.label_smoothing=0.2, train.review=0.1, train.final_share=0.15,
     train.weight_decay=0.03, train.lr=5e-3, train.gate_lr_factor=8, "eval.lengths=[256,1024]",
     eval.samples=256, "model.pattern=[gdn,upper]", train.steps=5000, model.mixers.gdn.heads=3,
     model.feed_forward=64, *stages_7, *upper_11]
  # The transformers on aperiodic.
  # 14
  - [model=transformer_rope, level=aperiodic, train.batch_unit=tokens, train.batch=2400,
     train.steps=2500, train.review=0.5, model.mixers.attention.rope_base=1000.0,
     model.mixers.attention.rope_share=0.5, "eval.lengths=[32,64,256,512]",
     &stages_14 "train.stages=[
       {length:4,variables:[4,8],filler_shares:[0],until:0.2},
       {length:8,variables:[8,16],filler_shares:[0],until:0.3},
       {length:16,until:0.4},
       {length:32,until:0.5},
       {length:64,until:0.55},
       {length:128}]"]
  # 15
  - [model=transformer_rope, level=aperiodic, train.batch_unit=tokens, train.batch=2400,
     train.steps=3000, train.review=0.5, train.label_smoothing=0.1, train.decay=0.7,
     train.weight_decay=0.03, model.mixers.attention.rope_base=1000.0,
     model.mixers.attention.rope_share=0.5, "eval.lengths=[32,256,512]", *stages_14]
  # 16
  - [model=transformer_nope, level=aperiodic, train.batch_unit=tokens, train.batch=2400,
     train.steps=2500, train.review=0.5, train.label_smoothing=0.1, model.layers=3,
     model.width=48, "eval.lengths=[32,256,512]", *stages_14]
  # gdn_pos on soluble.
  # 17
  - [model=gdn_pos, level=soluble, train.steps=8000, train.batch=256, model.layers=3,
     model.feed_forward=128, train.final_share=0.25, train.review=0.5,
     "eval.lengths=[32,64,256,1024]",
     "train.stages=[
       {length:8,variables:[2,4],values:10,filler_shares:[0],resets:[1,2],until:0.12},
       {length:8,variables:[4,8],values:20,filler_shares:[0],resets:[1,2],until:0.18},
       {length:8,variables:[4,8],values:50,filler_shares:[0],resets:[1,2],until:0.24},
       {length:8,variables:[4,8],filler_shares:[0],resets:[1,2],until:0.3},
       {length:16,filler_shares:[0],resets:[1,2],until:0.4},
       {length:32,filler_shares:[0],resets:[1,2],until:0.5},
       {length:64,filler_shares:[0],until:0.6}]"]
  # 18
  - [model=gdn_pos, level=soluble, train.batch_unit=tokens, train.batch=2400, train.steps=10000,
     train.decay=0.4, train.review=0.1, train.final_share=0.15, train.weight_decay=0.03,
     model.layers=3, model.feed_forward=128, "eval.lengths=[32,256,1024]",
     "train.stages=[
       {length:8,variables:[2,4],values:10,filler_shares:[0],until:0.08},
       {length:4,variables:[2,4],values:5,filler_shares:[0],increments:independent,until:0.14},
       {length:4,variables:[2,4],values:10,filler_shares:[0],increments:independent,until:0.17},
       {length:4,variables:[2,4],values:20,filler_shares:[0],increments:independent,until:0.2},
       {length:4,variables:[2,4],filler_shares:[0],increments:independent,until:0.3},
       {length:24,variables:[2,4],filler_shares:[0],resets:[1,4],until:0.35},
       {length:32,variables:[4],filler_shares:[0],resets:[1,4],until:0.48},
       {length:48,variables:[4,8],resets:[1,4],until:0.62},
       {length:96,variables:[4,8,16],until:0.85}]"]
  # 19
  - [model=gdn_pos, level=soluble, train.batch_unit=tokens, train.batch=2400, train.steps=8000,
     train.decay=0.3, train.review=0.1, train.final_share=0.08, train.weight_decay=0.03,
     model.layers=3, model.feed_forward=128, "eval.lengths=[32,256,1024]",
     "train.stages=[
       {length:8,variables:[2,4],values:10,filler_shares:[0],until:0.08},
       {length:4,variables:[2,4],values:5,filler_shares:[0],increments:independent,until:0.2},
       {length:4,variables:[2,4],values:10,filler_shares:[0],increments:independent,until:0.25},
       {length:4,variables:[2,4],values:20,filler_shares:[0],increments:independent,until:0.32},
       {length:4,variables:[2,4],values:40,filler_shares:[0],increments:independent,until:0.4},
       {length:4,variables:[2,4],values:80,filler_shares:[0],increments:independent,until:0.48},
       {length:4,variables:[2,4],filler_shares:[0],increments:independent,until:0.56},
       {length:24,variables:[2,4],filler_shares:[0],resets:[1,4],until:0.6},
       {length:32,variables:[4],filler_shares:[0],resets:[1,4],until:0.72},
       {length:48,variables:[4,8],resets:[1,4],until:0.82},
       {length:96,variables:[4,8,16],until:0.92}]"]
  # 20
  - [model=gdn_neg, level=soluble, model.mixers.gdn.conv_size=8,
     train.batch_unit=tokens, train.batch=3600, train.steps=7000, train.lr=7e-3, train.decay=0.6,
     train.weight_decay=0.03, train.label_smoothing=0.1, train.review=0.1, train.final_share=0.15,
     "eval.lengths=[32,256,1024]",
     &stages_20 "train.stages=[
       {length:8,variables:[2,4],values:10,filler_shares:[0],resets:[1,2],until:0.2},
       {length:8,variables:[4,8],values:20,filler_shares:[0],resets:[1,2],until:0.3},
       {length:16,variables:[4,8],values:20,filler_shares:[0],resets:[1,2],until:0.4},
       {length:16,variables:[8,16],values:50,filler_shares:[0],resets:[1,2],until:0.5},
       {length:32,resets:[1,2],until:0.6},
       {length:64,resets:[1,2],until:0.7},
       {length:128,resets:[1,4]}]"]
  # 21
  - [model=gdn_pos, level=soluble, model.mixers.gdn.conv_size=8, train.batch_unit=tokens,
     train.batch=3600, train.steps=7000, train.lr=7e-3, train.decay=0.6, train.weight_decay=0.03,
     train.label_smoothing=0.1, train.review=0.1, train.final_share=0.15, train.gate_lr_factor=8,
     train.gate_warmup=0.4, "eval.lengths=[32,256]", *stages_20]
  # gdn_neg on general, with a head start for the first layer.
  # 22 and 23
  - ["seed=101,102", model=gdn_neg, level=general, train.batch_unit=tokens, train.batch=3600,
     train.steps=6000, train.decay=0.85, train.label_smoothing=0.2, train.review=0.1,
     train.final_share=0.15, train.weight_decay=0.03, train.lr=5e-3, train.gate_lr_factor=8,
     train.gate_warmup=0.2, +train.head_start=1, "eval.lengths=[256,1024]", eval.samples=256,
     "train.stages=[
       {length:8,variables:[2,4],values:10,filler_shares:[0],until:0.1},
       {length:8,variables:[4,8],filler_shares:[0],until:0.25},
       {length:8,variables:[16],filler_shares:[0],until:0.3},
       {length:16,variables:[8,16],filler_shares:[0],resets:[1,2],until:0.35},
       {length:32,variables:[8,16],resets:[1,2],until:0.4},
       {length:64,resets:[1,2],until:0.45},
       {length:128,resets:[1,2],until:0.5},
       {length:256,variables:[2,2,2,4,4,8,16],resets:[1,2],hold:true}]"]
  # The two easier levels.
  # 24
  - [model=gdn_neg, level=r_trivial, train.steps=2000, "eval.lengths=[256,4096]",
     &unit train.batch_unit=tokens, &batch train.batch=2400, &review train.review=0.5, &decay train.decay=0.7,
     &smoothing train.label_smoothing=0.1, &weight_decay train.weight_decay=0.03, *stages_14]
  # 25
  - [model=hybrid_pos, level=aperiodic, train.steps=2500, "eval.lengths=[256,2048]",
     *unit, *batch, *review, *decay, *smoothing, *weight_decay, *stages_14]
  # 26
  - [model=hybrid_pos, level=aperiodic, train.steps=2500, "eval.lengths=[256,2048]",
     model.layers=3, model.width=48, *unit, *batch, *review, *decay, *smoothing, *weight_decay, *stages_14]
  # 27
  - [model=hybrid_neg, level=r_trivial, train.steps=1500, "eval.lengths=[256,4096]",
     eval.samples=64, model.layers=3, model.width=48, *unit, *batch, *review, *decay, *smoothing, *weight_decay,
     &stages_27 "train.stages=[
       {length:4,variables:[2,4],values:10,filler_shares:[0],until:0.2},
       {length:4,variables:[4,8],filler_shares:[0],until:0.3},
       {length:8,variables:[8,16],filler_shares:[0],until:0.4},
       {length:16,until:0.45},
       {length:32,until:0.5},
       {length:64,until:0.55},
       {length:128}]"]
  # 28
  - [model=transformer_rope, level=aperiodic, model.mixers.attention.rope_base=1000.0,
     model.mixers.attention.rope_share=0.5, "eval.lengths=[32,256,512]",
     *unit, *batch, *review, *decay, *smoothing, *weight_decay, *stages_27]
  # 29
  - [model=transformer_nope, level=aperiodic, model.layers=4, model.width=48,
     model.mixers.attention.heads=3, model.mixers.attention.head_width=16,
     "eval.lengths=[32,256,512]", *unit, *batch, *review, *decay, *smoothing, *weight_decay, *stages_27]
