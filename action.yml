name: skillgate
description: Run the evals of agent skills through a real agent, and get green, red or not scored.
branding:
  icon: check-circle
  color: green

inputs:
  path:
    description: A pack, or a folder that contains packs.
    default: skills
  version:
    description: >-
      The release to install, such as 0.1.0; or `latest`; or `source` to build the action's own checkout.
      The default is the version of the action.
    default: ""
  judge:
    description: The judge's provider, one of jev, openai, clef, custom, chat and agent.
    default: ""
  model:
    description: The judge's model. Give the agent's model as `--model` in `args`.
    default: ""
  base-url:
    description: The judge's address, for a gateway, or for the custom and chat providers.
    default: ""
  account-id:
    description: The Cloudflare account, for clef.
    default: ""
  harness:
    description: The agent or other harness that runs the cases, one of auto, claude, codex, cursor, copilot, gemini, opencode, llm, command and script.
    default: ""
  args:
    description: More flags for `skillgate check`. They are split like shell words, and nothing is expanded. The action sets `--output` itself.
    default: ""
  against:
    description: >-
      A branch or other ref, usually the pull request's base. Only the packs that changed since it are checked, and
      the step fails only on what the change broke. Needs `fetch-depth: 0` on the checkout.
    default: ""
  accept-case-changes:
    description: With `against`, do not fail because the change removed or rewrote a case.
    default: "false"
  require-evals:
    description: Fail a skill that has no evals. With `against` or `changed-only`, this applies only to changed skills. Outside a pull request, it needs `against`.
    default: "false"
  changed-only:
    description: "On a pull request, check only the packs that it changes. Other events check every pack. Needs `fetch-depth: 0` on the checkout."
    default: "false"
  compare-to:
    description: >-
      A branch or other ref, such as origin/main. The job summary then shows which cases got better or worse since it.
      It never changes the gate. Needs `fetch-depth: 0` on the checkout.
    default: ""

outputs:
  gate:
    description: green, red or not scored.
    value: ${{ steps.check.outputs.gate || 'not scored' }}
  report:
    description: The folder with summary.json, report.html, junit.xml and replays. Empty if none was written.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    # This stays first, since a nested `uses` replaces github.action_repository.
    - id: install
      name: Install skillgate and the agent
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh" install
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_HARNESS: ${{ inputs.harness }}
        INPUT_ARGS: ${{ inputs.args }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_SERVER: ${{ github.server_url }}

    # The cache only saves time, so its failure must not fail the gate.
    - name: Restore the evidence
      uses: actions/cache/restore@v5
      continue-on-error: true
      with:
        path: ${{ steps.install.outputs.cache-path }}
        key: ${{ steps.install.outputs.cache-key }}
        restore-keys: ${{ steps.install.outputs.cache-prefix }}

    - id: check
      name: Check the skills
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh" check
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_JUDGE: ${{ inputs.judge }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_ACCOUNT_ID: ${{ inputs.account-id }}
        INPUT_HARNESS: ${{ inputs.harness }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_ACCEPT_CASE_CHANGES: ${{ inputs.accept-case-changes }}
        INPUT_REQUIRE_EVALS: ${{ inputs.require-evals }}
        INPUT_CHANGED_ONLY: ${{ inputs.changed-only }}
        INPUT_COMPARE_TO: ${{ inputs.compare-to }}
        FROM_FORK: ${{ github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository }}

    - name: Save the evidence
      if: always() && steps.install.outputs.cache-save == 'true' && steps.check.outputs.report != ''
      uses: actions/cache/save@v5
      continue-on-error: true
      with:
        path: ${{ steps.install.outputs.cache-path }}
        key: ${{ steps.install.outputs.cache-key }}
