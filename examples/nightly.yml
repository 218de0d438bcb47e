# Copy to .github/workflows/ in the harness's repository, and set the repository variable AUDITOR_SOURCE to
# what pip should install: a git URL of the auditor. Start it by hand once, with "baseline" ticked.
name: Nightly audit

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      baseline:
        description: Start a new history if there is none
        type: boolean
        default: false

permissions:
  contents: read

concurrency:
  group: nightly-audit

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # curation time comes from the harness's history
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.AUDITOR_SOURCE }}

      - name: Restore the history, the locks and the latest runs
        uses: actions/cache/restore@v4
        with:
          path: .auditor
          key: auditor-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: auditor-

      # A cache can be evicted. Without --expect-history that would pass as a first night, and hide a break.
      - name: Audit
        id: audit
        timeout-minutes: 340
        env:
          BASELINE: ${{ inputs.baseline }}
        run: |
          flags=(--harness . --jobs 2)
          [ "$BASELINE" = true ] || flags+=(--expect-history)
          auditor nightly "${flags[@]}"

      - name: Write the reports
        if: ${{ !cancelled() && hashFiles('.auditor/runs/*/run.json') != '' }}
        run: |
          auditor report --format html > report.html
          auditor report --format markdown > report.md
          head -c 1000000 report.md >> "$GITHUB_STEP_SUMMARY"
          auditor clean --keep-runs 10

      - name: Save the history
        if: ${{ !cancelled() && hashFiles('.auditor/runs/*/run.json') != '' }}
        uses: actions/cache/save@v4
        with:
          path: .auditor
          key: auditor-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: audit-report
          path: report.*
