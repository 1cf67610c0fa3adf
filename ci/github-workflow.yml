# A pull request gate for a PyTorch backend. Copy it to .github/workflows/bagcheck.yml in the
# backend's repository, and edit the lines marked EDIT.
#
# Each run on main that passes stores a report, the baseline. A pull request or a push fails on what
# the baseline does not have. The label allow-lost-coverage lets a pull request pass whose profile
# excludes cases that main runs. To accept main as it is, start this workflow on it by hand.
# A pull request also fails if it is slower than main, on the same machine.
name: bagcheck

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  actions: read
  contents: read

env:
  # EDIT: where bagcheck comes from. Name a tag or a commit, as the wheel is cached by this text.
  BAGCHECK_SOURCE: git+https://example.org/bagcheck.git@v0.3.0
  # EDIT: the profile, which `bagcheck init` writes.
  PROFILE: mine.json
  # EDIT: the backend's Python.
  PYTHON_VERSION: "3.12"

defaults:
  run:
    shell: bash

jobs:
  wheel:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      # A wheel needs the glibc that it was built with, or a newer one.
      - id: system
        name: Name the system
        run: |
          # shellcheck source=/dev/null
          source /etc/os-release
          echo "release=$ID-$VERSION_ID" >>"$GITHUB_OUTPUT"
      - id: cache
        uses: actions/cache@v6
        with:
          path: wheel
          key: bagcheck-${{ runner.os }}-${{ steps.system.outputs.release }}-${{ runner.arch }}-${{ env.BAGCHECK_SOURCE }}
      - name: Build the wheel
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          sudo apt-get update
          sudo apt-get install -y g++ cmake ninja-build librapidcheck-dev nlohmann-json3-dev \
            libgtest-dev libcli11-dev libfmt-dev libboost-dev python3-venv python3-dev
          pip wheel --wheel-dir wheel "$BAGCHECK_SOURCE"
      - uses: actions/upload-artifact@v7
        with:
          name: bagcheck-wheel
          path: wheel

  # Once, so that all shards and the gate have the same one.
  baseline:
    runs-on: ubuntu-24.04
    steps:
      - name: Fetch the report of main
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch main --status success --limit 100 \
            --json databaseId,event --jq 'map(select(.event != "pull_request"))[0].databaseId // empty')
          mkdir -p main
          echo "$run" >main/run
          if [[ ! $run ]] || ! gh run download "$run" --name bagcheck-report --dir main; then
            echo "::warning::main has no bagcheck report, so every finding counts as new"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: bagcheck-baseline
          path: main
          overwrite: true

  shard:
    needs: [wheel, baseline]
    # EDIT: a machine with the device. Its glibc must be no older than that of the wheel's job.
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      # EDIT: whatever installs the backend and its torch.
      - name: Install the backend
        run: pip install .
      - uses: actions/download-artifact@v8
        with:
          name: bagcheck-wheel
          path: ${{ runner.temp }}/wheel
      - run: pip install "$RUNNER_TEMP"/wheel/*.whl
      - uses: actions/download-artifact@v8
        with:
          name: bagcheck-baseline
          path: main
      # With the baseline, a shard runs each case in doubt until it is sure. Exit 1 means findings,
      # which are for the gate to judge.
      - name: Run the shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          flags=(--shard "$SHARD/$SHARDS" --report "shard-$SHARD.json")
          if [[ -f main/report.json ]]; then flags+=(--baseline main/report.json); fi
          bagcheck run --backend "$PROFILE" "${flags[@]}" || (($? == 1))
      - uses: actions/upload-artifact@v7
        with:
          name: bagcheck-shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
          overwrite: true

  gate:
    needs: shard
    # GitHub counts a skipped check as passed, so this runs, and fails, when a shard is missing.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - uses: actions/download-artifact@v8
        with:
          pattern: bagcheck-{wheel,shard-*}
          merge-multiple: true
      - run: pip install ./*.whl
      - uses: actions/download-artifact@v8
        with:
          name: bagcheck-baseline
          path: main
      - name: Judge the shards
        env:
          ALLOW_LOST: ${{ contains(github.event.pull_request.labels.*.name, 'allow-lost-coverage') }}
        run: |
          flags=(--report report.json --junit junit.xml --html report.html
            --markdown "$GITHUB_STEP_SUMMARY")
          if [[ -f main/report.json ]]; then flags+=(--baseline main/report.json); fi
          if [[ $ALLOW_LOST == true ]]; then flags+=(--allow-lost-coverage); fi
          status=0
          bagcheck merge shard-*.json "${flags[@]}" || status=$?
          # A push that fails stores no baseline, unless it is the very first.
          if [[ $GITHUB_EVENT_NAME == workflow_dispatch ]] ||
            [[ $GITHUB_EVENT_NAME == push && ! $(<main/run) ]] && ((status == 1)); then
            echo "::warning::the findings of this run are accepted, as the new baseline"
            status=0
          fi
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: bagcheck-report
          path: |
            report.json
            report.html
            junit.xml
          overwrite: true

  bench:
    needs: wheel
    if: github.event_name == 'pull_request'
    # EDIT: a machine with the device. On a noisy one, a small slowdown passes with a note.
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          path: new
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      # EDIT: whatever installs the backend and its torch.
      - name: Install both builds
        run: |
          for build in new old; do
            python -m venv "$build-env"
            "$build-env/bin/pip" install "./$build"
          done
      - uses: actions/download-artifact@v8
        with:
          name: bagcheck-wheel
          path: wheel
      - run: pip install wheel/*.whl
      - name: Compare the speed with main
        run: |
          flags=(--backend "new/$PROFILE" --python new-env/bin/python --time 180)
          if [[ -f old/$PROFILE ]]; then
            flags+=(--against "old/$PROFILE" --against-python old-env/bin/python)
          fi
          bagcheck bench "${flags[@]}" --html bench.html --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: bagcheck-bench
          path: bench.html
          overwrite: true
