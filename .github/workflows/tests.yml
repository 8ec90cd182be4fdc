name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 5 * * 1" # A dependency's new release can break a fresh install.

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      SLICER_VERSION: 5.12.3
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the official Slicer release
        run: |
          sudo apt-get update
          sudo apt-get install --yes xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 \
            libasound2t64 qt5dxcb-plugin dicom3tools dcmtk strace
          mkdir "$RUNNER_TEMP/slicer"
          curl --fail --location "https://download.slicer.org/download?os=linux&stability=release&version=$SLICER_VERSION" |
            tar --extract --gzip --strip-components=1 --directory "$RUNNER_TEMP/slicer"
          echo "SLICER_EXECUTABLE=$RUNNER_TEMP/slicer/Slicer" >> "$GITHUB_ENV"
      - name: Lint, type-check and test, with the self-test in Slicer
        run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2025, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install, and run the demo into a folder with an accent
        run: |
          python -m pip install --constraint .ci/constraints.txt --editable ".[test]"
          mamamia demo -o démo
      - run: pytest
