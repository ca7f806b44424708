# @package _global_
# statebench capacity lm=hf lm.name=HuggingFaceTB/SmolLM2-135M-Instruct plan=smoke out=runs/smoke
# statebench capacity lm=openai lm.name=NAME lm.base_url=http://localhost:8000/v1 plan=standard dry_run=true
defaults:
  - _self_
  - /lm: null       # hf or openai; configs/lm holds their keys
  - /plan: smoke    # smoke or standard; configs/plan holds their keys

seeds:
  vocabulary: 0    # which words a text has
  rules: 0         # which of them are replaced, by what, and the order of the rules
  order: 0         # how the text is shuffled
words: null        # a file with one word a line; null: our list of nouns
tokenizers: []     # keep the words that are one token in each of these (Hub ids or folders)
spare_tokens: 64   # of a reply, for chatter or reasoning, beyond 1.25 times the right reply's
quality: 0.95      # the accuracy at which the capacities are read
out: null          # a folder for the replies and the results
overwrite: false   # replace results of other settings; stored replies are always kept
dry_run: false     # count requests and tokens, and do nothing else
device: auto       # for lm=hf
