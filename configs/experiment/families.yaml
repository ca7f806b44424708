# @package _global_
# Four recurrent families on general, with the same supervision and budget of assignments.
plot:
  slices: false
grid:
  - [model=gdn_exact, "seed=0,1,2", eval.samples=128, "eval.lengths=[16,64,256,1024,4096,16384,64000]"]
  - [model=gdn_neg, "seed=0,1,2"]
  - ["model=deltaproduct,lstm", eval.samples=32, "eval.lengths=[16,64,256,1024,2048,4096,16384,64000]"]
