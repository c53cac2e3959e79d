# PACK=./skills/my-skill docker compose run --rm skillgate
services:
  skillgate:
    build: .
    # Reaps the processes that an agent leaves behind.
    init: true
    volumes:
      - type: bind
        source: ${PACK:-./skills}
        target: /pack
        read_only: true
      - project:/project
    # A name with no value is passed on only if it is set.
    environment:
      - SKILLGATE_HARNESS
      - SKILLGATE_MODEL
      - SKILLGATE_JUDGE_PROVIDER
      - SKILLGATE_JUDGE_MODEL
      - SKILLGATE_JUDGE_BASE_URL
      - SKILLGATE_JUDGE_ACCOUNT_ID
      - SKILLGATE_JEV_API_KEY
      - SKILLGATE_OPENAI_API_KEY
      - SKILLGATE_CLOUDFLARE_API_TOKEN
      - SKILLGATE_CUSTOM_DECISION_API_KEY
      - SKILLGATE_CHAT_JUDGE_API_KEY
      - SKILLGATE_ANTHROPIC_API_KEY
      - SKILLGATE_CLAUDE_CODE_OAUTH_TOKEN
      - SKILLGATE_CODEX_API_KEY
      - LLM_BASE_URL
      - LLM_MODEL
      - SKILLGATE_LLM_API_KEY

volumes:
  project:
