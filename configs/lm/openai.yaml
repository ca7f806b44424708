# A chat endpoint that speaks OpenAI's protocol. Needs the extra `openai`.
kind: openai
name: null                # the endpoint's name for the model
base_url: null            # such as http://localhost:8000/v1; there is no default
key_variable: null        # the environment variable that holds the key; null: OPENAI_API_KEY for
                          # https://api.openai.com, and no key for any other server
max_tokens: 4096          # of a reply, reasoning included
limit_field: max_completion_tokens   # or max_tokens, for servers that know only that one
temperature: 0.0          # null: send none, as reasoning models demand
extra: {}                 # more fields of the request, as in +lm.extra.reasoning_effort=low
concurrency: 4            # requests in flight
retries: 5                # with back-off, after 429, 5xx, a time-out or a lost connection
timeout: 600              # seconds an attempt
