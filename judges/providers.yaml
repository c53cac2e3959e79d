# The judge providers that skillgate knows. Models are defaults, not a closed list.
#
#   keys          the names its key goes by; the first is the one we suggest
#   key_starts    how its keys begin, to catch a key given to the wrong provider
#   model_starts  how its models' names begin, likewise
#   window        tokens of state that we allow ourselves
#   image_bytes   the most image data in one request
#   seconds       for one request with its retries, if not 30

- id: jev
  alias: openrouter
  name: OpenRouter
  base_url: https://openrouter.ai/api/v1
  wire: systemone
  model: typesafe/jev-1.14
  keys: [JEV_API_KEY, OPENROUTER_API_KEY]
  key_starts: [sk-or-]
  model_starts: [typesafe/, ~typesafe/, cloudflare/, jev]
  # It takes more, but reads a longer state less accurately.
  window: 32000
  # Only with Jev.
  image_bytes: 8000000

- id: openai
  name: OpenAI
  base_url: https://api.openai.com/v1
  wire: decisions
  model: gpt-6-luna
  keys: [OPENAI_API_KEY]
  key_starts: [sk-proj-, sk-svcacct-]
  model_starts: [gpt-]
  # It takes more, at twice the price.
  window: 270000
  image_bytes: 16000000

- id: clef
  alias: cloudflare
  name: Cloudflare
  base_url: https://api.cloudflare.com/client/v4
  wire: systemone
  model: clef
  keys: [CLOUDFLARE_API_TOKEN]
  model_starts: [clef, "@cf/"]
  window: 64000
  # Requests past about 520 kB are refused, and base64 adds a third.
  image_bytes: 300000

- id: custom
  name: The custom judge
  wire: systemone
  keys: [CUSTOM_DECISION_API_KEY]
  window: 32000
  # Only with the decisions format.
  image_bytes: 8000000

- id: chat
  name: The chat judge
  wire: chat
  keys: [CHAT_JUDGE_API_KEY]
  window: 32000
  # A local server may have to load its model first, and to read the state on a CPU.
  seconds: 300

- id: agent
  name: The agent judge
  wire: agent
  # Well inside the context of the agents' own models.
  window: 100000
  seconds: 300
