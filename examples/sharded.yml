# An audit in eight parts. Set the repository variable AUDITOR_SOURCE to what pip should install: a git URL
# of the auditor.
name: Sharded audit

on:
  workflow_dispatch:

permissions:
  contents: read

env:
  SOURCE: ${{ vars.AUDITOR_SOURCE }}

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # curation time comes from the harness's history
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$SOURCE"

      # The merge gives the exit code for all shards, and fails if one is missing or unfinished.
      - name: Audit
        timeout-minutes: 340
        continue-on-error: true
        run: auditor audit --harness . --jobs 2 --shard ${{ matrix.shard }}/${{ strategy.job-total }} --out shard

      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$SOURCE"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: auditor merge shards/* --out merged

      - if: ${{ !cancelled() && hashFiles('merged/runs/*/run.json') != '' }}
        run: auditor report --out merged --format html > merged/report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: audit
          path: merged
