# @package _global_
# python eval.py lm=hf lm.name=HuggingFaceTB/SmolLM2-135M level=aperiodic,general format=code,rooms
# python eval.py lm=openai lm.name=NAME lm.base_url=http://localhost:8000/v1 dry_run=true
#
# level=, task=, format=, task.KEY= and the eval.* keys take comma lists. The first three default to
# general, small and code. `python eval.py --help` explains the keys that are not explained here.
defaults:
  - /eval
  - _self_
  - /lm: null    # hf or openai; configs/lm holds their keys

run_dir: null   # null: runs/lm-<name>-<hash of the settings that change its answers>
dry_run: false  # count requests and tokens, and do nothing else

eval:
  lengths: [8, 16, 32, 64, 128, 256]
  samples: 32
