name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tox:
    name: tox -e ${{ matrix.env }}
    runs-on: ubuntu-latest
    timeout-minutes: 25
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", env: "py311,examples,crewai" }
          - { python: "3.12", env: "py312,slim" }
          - { python: "3.13", env: "py313,docs" }
          - { python: "3.11", env: "coverage,lint" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install tox tox-uv
      - run: tox -e ${{ matrix.env }}

  services:
    name: tests against real services
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # .ci/run installs Debian's chromium.
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run services
