# The shipped policy: each default stands once. A repository's own policy is laid over it key by key,
# so it needs only what it changes. Keys marked "trusted" take effect only after `tipstaff trust`.
tipstaff: 1

trunk: ""  # set it on the default branch; empty tries origin/HEAD, then main, master and trunk

rules: {}  # by rule id: `class`, `enforced_by`, or `enabled: false`

agents:
  fleet: []                # trusted, for `act`; agents' names and logins; anyone else unregistered is a person
  virtual: [hub-reviewer]  # reviewers that are a service, not a worker

knowledge:
  candidates_max_files: 40          # a longer review queue is reported
  candidate_max_age_minutes: 20160  # 14 days in the queue
  protected_trunk: true             # records derived on the trunk wait in the outbox
  briefing_characters: 4000         # the room for reviewed records in a briefing
  agents_may_decide: false          # trusted; true lets an agent promote and reject candidates
  lesson_repeats: 3                 # interventions for one kind of finding that make a lesson...
  lesson_window_minutes: 10080      # ...within 7 days

judgement:
  rejection_loop_attempts: 2        # passing, pushed attempts that were then rejected
  high_tokens: 250000               # input and output, without a publication; set it to act on token logs too
  stuck_minutes: 120                # in review
  human_review_minutes: 4320        # in review, when the reviewer is a person
  semantic_reviews_for_redeploy: 3  # pending reviews held by fleet agents that point to a bad deployment
  stalled_reviews: 20               # stalled reviews that pause the fleet, if they are also...
  stalled_fraction: 0.10            # ...this share of the tasks that are not terminal
  gates_per_attempt: 3              # distinct gates that rejected one passing attempt
  left_behind_minutes: 43200        # 30 days without a change to a tracker that has live tasks...
  left_behind_commits: 20           # ...and this many commits
  unarchived_minutes: 10080         # 7 days for which an OpenSpec change is wholly ticked
  abandoned_minutes: 4320           # claimed or running, with no sign of life
  stranded_minutes: 10080           # 7 days; a branch or worktree with unlanded work, and no commit or edit
  recent_session_minutes: 1440      # `doctor` looks into an agent's session for this long after its last turn
  silent_session_minutes: 120       # a session with no turn for this long has ended, and is in no loop

# Dollars for a million tokens, by model, in place of its list price. `cache_read` and `cache_write` may be
# left out, and are then as `input`. For example: {my-model: {input: 3, output: 15, cache_read: 0.3}}
# A key may end in a tier or a region, as in "my-model flex".
prices: {}

# Each source adds a section of its own here; `tipstaff policy show sources` lists them.
sources:
  command_timeout_seconds: 60  # for a tracker's own program

# In dollars at list prices: session_usd, task_usd (for a branch, where there is no task) and day_usd.
# An agent whose budget is spent can only save its work and report.
budgets: {}

guard:
  end_loops: false  # end a session whose calls go on failing, with the very same output, long after its note

# The project's tests, for `tipstaff verify`. Only the trunk's copy of this section counts.
verify:
  command: []          # trusted; an argument list, run at the top of the checkout
  setup: []            # trusted; an argument list that is run first, to install what the tests need
  timeout_minutes: 20  # for the set-up, and for each try of the command
  on_stop: false       # test an agent's changes at the end of its turn, and send a failure back to it

prune:
  max_saved_megabytes: 250  # a worktree with more to save, ignored files included, stays

store:
  namespace: default  # its part of a shared PostgreSQL database; `default` finds one by the remote's address

act:
  enabled: true  # false, in either copy of the trunk, makes `act --apply` refuse
  allow: [stop_task, start_task, hold_agent, resume_agent, pause_fleet, resume_fleet, redeploy, close_pr, reopen_pr]  # trusted if it adds complete_task
  max_actions_per_hour: 20      # in any rolling 60 minutes; 0 is none; trusted if higher
  max_redeploys_per_day: 2      # in any rolling 24 hours; 0 is none; trusted if higher
  cycle_minutes: 60             # between one cycle and a later one; 0 makes every run a cycle
  jitter_minutes: 5             # how early a scheduler may be, and how long a run waits for budget
  redeploy_command: []          # trusted; an argument list, run in the checkout
  redeploy_timeout_minutes: 30
  command_timeout_seconds: 120  # for each of `commands`, and for the webhook
  commands: {}                  # trusted; by verb, an argument list that carries it out
  webhook_url: ""               # trusted; is told once of each action, finding, fault and recovery

# Who may judge a model's work at a pipeline's gates.
judge:
  vendors: auto  # or a list, such as [codex, claude], that is taken as ready
  gates:         # by gate type: whether it needs a judge from another vendor before any upgrade
    {spec: cross_vendor, design: cross_vendor, security: cross_vendor, contract: cross_vendor,
     code: cross_vendor, code_style: same_vendor, docs_polish: same_vendor, lint_class: same_vendor}
  upgrade_words:  # in a prompt, with their inflections; `*` is any ending
    [security, threat, owasp, cve, rbac, crypto, privacy, gdpr, sbom, injection, xss, csrf, sqli, hipaa, pci,
     pii, phi, sox, password, credential, oauth, openid, saml, jwt, sso, auth, concurren*, thread, race,
     deadlock, atomic, mutex, lock, migration*, schema, rollback]
  security_words:  # in a branch's paths or added lines, these and the upgrade words raise `code` to `security`
    [secret, key, token, encrypt*, permission, signature]
  word_forms:  # what counts as a word, besides its inflections
    {auth: [authenticat*, authoriz*, authoris*, authn, authz], crypto: [cryptograph*], threat: [threaten],
     atomic: [atomically, atomicity], migration*: [migrate], schema: [schemata], thread: [threadsafe],
     eval: [evaluation], key: [apikey, keypair, keystore, keychain, keyring, pem], encrypt*: [decrypt*, cipher]}
  other_vendors:  # by generator, first choice first
    {codex: [gemini, claude], gemini: [codex, claude], claude: [codex, gemini]}
  models:  # the pinned judges: the first that is served is asked; Claude's may be tiers
    codex: [gpt-5.4, gpt-5.6-terra, gpt-6-sol, gpt-6.2-sol]
    gemini: [gemini-3.1-pro-preview, gemini-3.8-flash]
    claude: [opus, claude-opus-5-5, claude-sonnet-5-5]
  endpoints: {}  # trusted; OpenAI-compatible servers, by name: `url`, `model`, `vendor`, `key_variable`
  pair_programmer_models:  # its own judges, accepted in its database besides the pins
    [gpt-5.6-terra, gpt-5.6-sol, gpt-5.6-luna, gemini-3.8-flash, gemini-3.7-flash, gemini-3.1-pro]
  escalation:  # the Codex judge of --escalate, and the gates on which --scope major allows it
    {model: gpt-5.5, gates: [security, design]}
  ladder: [haiku, sonnet, opus]  # a tier that is not on it is chosen only by a team or a profile
  default_tier: sonnet           # also what a Claude generator of unstated model is taken to be
  tiers:  # `judge` is the tier that judges it, if Claude may; prices are dollars a million tokens, in and out
    haiku: {model: claude-haiku-4-5-20251001, judge: sonnet, price: [1, 5]}
    sonnet: {model: claude-sonnet-4-6, judge: opus, price: [3, 15]}
    opus: {model: claude-opus-4-7, judge: sonnet, price: [5, 25]}
    fable: {model: claude-fable-5, placeholder_price: {tier: opus, times: 2}}
  profiles:  # NAME-anything is a variant of NAME; each may have `model_tier_policy.per_stage_override`
    {enterprise: {upgrade_all: true, rubrics: {security: owasp-asvs-l2@1}},
     ai-agentic: {upgrade_words: [eval, tool_permission, hitl]}, web-ui: {rubrics: {design: wcag-2.2-aa@1}},
     api-platform: {}, internal-tool: {}, mobile: {}, sdk: {}, data-product: {}, embedded: {}, non-ui-cli: {},
     game-dev: {}}
  gate_rubrics:  # by gate type
    {spec: rfc-2119-normative@1, design: c4-system-context@1, security: owasp-asvs-l1@1,
     contract: openapi-3.1-stability@1, code: general@1}
  artifact_rubrics:  # by artifact kind, ahead of the gate's
    {openapi: openapi-3.1-stability@1, asyncapi: asyncapi-3.1-stability@1, screen_state_matrix: wcag-2.2-aa@1,
     browser_validation_report: web-runtime-validation@2, test_plan: none, test_strategy: none,
     contract_tests: none, token_contract_tests: none, tdd_manifest: none, tdd_notes: none,
     performance_budget: none, performance_profile: none}
  fallback_rubric: general@1  # for scoring, where a gate has no rubric
  pass_score: 0.7             # every dimension needs this for a pass
  minimum_score: 0.5          # any dimension under this fails, unless its rubric gives another
  ballots: 3                  # rankings that `judge run` asks for, of three or more candidates
  max_input_bytes: 1000000    # of the diff or the files of one `judge run`, and of a prompt file
  timeout_seconds: 600        # for one answer from a judge
  probe_timeout_seconds: 30   # for a vendor's `--version`, and for an endpoint's list of models
