# python eval.py run=runs/a 'eval.lengths=[256,64000]' eval.samples=64
# python eval.py 'run=runs/*' out=figures/all
# python eval.py lm=hf --help      (pretrained and hosted language models; also lm=openai)
#
# level=, task=, format= and task.KEY= test a run on something else that its vocabulary can say.
# They and the eval.* keys take comma lists: level=aperiodic,general eval.precision=bf16,fp32
run: null       # a run folder, a pattern, or several with commas between them
data: null      # score the rows of this file instead of generated programs
out: null       # folder for results.csv and the figures; null: each run's own eval/
overwrite: false  # let out's table be replaced although it holds other runs
device: auto    # auto, cpu, cuda or cuda:N
threads: null   # how many cores to use; null: all that this process is allowed

eval:
  lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 64000]
  samples: null             # programs a length; null: assignments / length, within 32 to 256
  assignments: 262144
  seed: 0                   # picks the test programs, so that all runs meet the same ones
  split: test               # test, or validation for tuning
  filler_shares: [0]        # each is scored apart: 0, 0.25, 0.5, 0.75, 0.9
  filler_difficulty: easy   # easy, medium, hard
  live: null                # for task=growing: numbers of live variables, each scored apart
  loops: null               # numbers of loops, each scored apart; null: as in training
  kept: true                # also score the weights that train.keep_every kept
  scratchpad_budget: 4096   # most tokens that a model may generate in one program; null: no limit
  attention_budget: 5e12    # most operations of full attention a length; null: no limit.
                            # eval.py starts from the run's own value, and so for:
  segment_tokens: 2048      # tokens read at a time
  precision: null           # round the delta rule's state after every step: fp64, fp32, bf16 or
                            # a number of mantissa bits; null: the ordinary fp32 kernels

plot:
  metric: exact             # exact, variable, choice
  floor: null               # draw the best solver that does not track state; null: for choice
  slices: true              # also draw accuracy against depth, sensitivity, variables, filler
