github:
  api_url: ""
watch:
  repos: []
  authors: ["@me"]
operator:
  schedule: "@every 15s"
  llm:
    mode: "off"
    provider: openai
    base_url: ""
    model: ""
    api_key_env: OPENAI_API_KEY
    timeout: 30s
    allowed_intents: [review_feedback_ready, noop, escalate_guidance]
    min_confidence: 0.8
    on_error: rules
    guidance: ""
git_pr:
  review_feedback:
    enabled: true
    mode: assist
    auto_when: ""
    include_review_comments: true
    include_review_bodies: true
    include_conversation_comments: false
    own_comments: work
    ignore_authors: []
    trusted_authors: []
    trusted_bots:
      - coderabbitai
      - copilot-pull-request-reviewer
      - cursor
      - gemini-code-assist
      - chatgpt-codex-connector
      - greptile-apps
    max_items_per_sync: 50
    auto_dispatch_cap_per_interval: 1
    dispatch_interval: 1m
    quiet_period: 20s
    bot_wait: 10m
    backlog_age: 7d
    max_attempts: 2
    max_rounds: 5
    max_dispatches_per_day: 20
    publish: auto
    reply: true
    reply_footer: ""
    resolve: bots
    rerequest_review: false
    ticket_docs: "ttmp/**/{ticket}*"
  checks:
    mode: assist
    ignore: []
    rerun_once: false
  conflicts:
    mode: assist
agent:
  kind: claude
  command: []
  model: ""
  args: []
  allow: []
  setup: []
  verify: []
  repair_rounds: 0
  commit:
    signoff: auto
    name: ""
    email: ""
    signing_key: ""
  sandbox:
    mode: "off"
    read: []
    write: []
    hosts: []
  timeout: 30m
  idle_timeout: 10m
  max_concurrent: 2
  daily_budget_usd: 0
  github_access: false
  ask_permission: false
  self_review: false
  prompt_template: ""
  fallback: ""
agents: []
runner:
  kind: local
  address: ""
  namespace: default
  task_queue: reviewloop
  api_key_env: TEMPORAL_API_KEY
  tls: false
  tls_ca: ""
  tls_cert: ""
  tls_key: ""
  tls_server_name: ""
  heartbeat_timeout: 1m
repos: []
filters: []
rules: []
guards: []
alerts:
  stdout: true
  slack:
    webhook_url_env: SLACK_WEBHOOK_URL
  command: []
  digest: ""
permissions_mcp:
  timeout: 10m
  review_feedback_timeout: null
server:
  listen: "127.0.0.1:7117"
