# @package _global_
# statebench sweep model=gdn_pos,gdn_neg level=aperiodic,general seed=0,1 out=sweeps/a
# statebench sweep launcher=slurm experiment=paper out=sweeps/paper
# statebench sweep train.lr=3e-3,1e-2 select=train.lr seed=0,1,2 out=sweeps/tuned
#
# Every key of `statebench train` works too, with a comma list or range(0,3) to sweep it.
out: null           # the folder for the manifest, the runs, results.csv and the figures
launcher: local     # local or slurm
dry_run: false      # print what would be started, with its memory and time, and write nothing
concurrency: null   # runs at a time; null: one a GPU or core here, no limit on Slurm

select: null        # keys whose listed values are tried first, so that only the best is trained
selection:          # the highest mean score on validation programs wins; then the highest mean
  seed: 100         # `variable`; then the first listed
  metric: exact
  lengths: null     # null: eval.lengths

slurm:
  partition: null
  collect_partition: null   # for the collecting job, which asks for no GPU; null: partition
  account: null
  time: 240         # minutes, or in inner quotes as Slurm writes it: "slurm.time='1-12:00:00'"
  save_seconds: 180 # how long before the limit a task saves and requeues itself
  nodes: 1
  gpus: null        # a node; null: none for scale=laptop, 1 for small, 4 for paper
  processes: null   # a node; null: one a GPU
  cpus: null        # a node; null: one a process, or four with GPUs
  memory: null      # a node, such as 64G; null: 16G a GPU, or what a large run on CPUs needs
  options: []       # more sbatch options: "slurm.options=['--qos=low']"
  max_array_size: 1000
