# @package _global_
# Four recurrent families on general, with the same supervision and budget of assignments.
defaults:
  - override /scale: tiny
  - override /task: small
plot:
  slices: false
grid:
  - [model=gdn_exact, "seed=0,1,2", eval.samples=128, "eval.lengths=[16,64,256,1024,4096,16384,64000]"]
  - [model=gdn_neg, "seed=0,1,2"]
  - [model=deltaproduct, eval.samples=32, &lengths "eval.lengths=[16,64,256,1024,2048,4096,16384,64000]"]
  - [model=lstm, model.tuning=false, eval.samples=32, *lengths]
  # That budget is too short for lstm. Its own recipe has 1.75 times as many assignments.
  - [model=lstm, eval.samples=32, *lengths]
