# A causal language model that Hugging Face transformers can load. Needs the extra `hf`.
kind: hf
name: null                # an id on the Hub, or a folder
revision: null            # a branch, tag or commit on the Hub
dtype: float32            # float32, bfloat16, float16
chat: null                # use the tokenizer's chat template; null: if it has one
max_tokens: 1024          # of a reply
past_context: false       # run prompts that are longer than the model's stated context
trust_remote_code: false  # run the Python files that come with the model
segment_tokens: 2048      # tokens read at a time
