# Copy to .github/workflows/. docs/fleet.md lists the secrets and the variables that it takes.
name: tipstaff act

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

concurrency:
  group: tipstaff-act
  cancel-in-progress: false

permissions:
  contents: read
  checks: read
  statuses: read
  issues: read
  pull-requests: write # to comment and to close

jobs:
  act:
    runs-on: ubuntu-latest
    timeout-minutes: 55
    steps:
      # Only the default branch is checked out, which is why its policy can be trusted.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      # actions/checkout leaves out origin/HEAD, without which main or master is taken for the trunk.
      - name: Name the trunk
        run: git remote set-head origin "$(git branch --show-current)"
      - name: Install tipstaff
        env:
          SOURCE: ${{ vars.TIPSTAFF_SOURCE }}
        run: pipx install "tipstaff[postgres] @ ${SOURCE:?set the variable TIPSTAFF_SOURCE}"
      - name: Run one cycle
        env:
          GITHUB_TOKEN: ${{ github.token }}
          TIPSTAFF_STORE: ${{ secrets.TIPSTAFF_STORE }}
          TIPSTAFF_WEBHOOK_URL: ${{ secrets.TIPSTAFF_WEBHOOK_URL }}
          TIPSTAFF_TRUST: "1"
          TIPSTAFF_ACT_MODE: ${{ vars.TIPSTAFF_ACT_MODE }} # apply, or rehearse
        # With exec, the signal that cancels the job goes to tipstaff.
        run: |
          refuse() { echo "::error title=tipstaff::$1"; exit 2; }
          [ -n "$TIPSTAFF_STORE" ] || refuse "set the secret TIPSTAFF_STORE, since a runner keeps nothing"
          mode=${TIPSTAFF_ACT_MODE:-apply}
          [[ $mode =~ ^(apply|rehearse)$ ]] || refuse "TIPSTAFF_ACT_MODE must be apply or rehearse"
          exec tipstaff act "--$mode" --allow-deferred
