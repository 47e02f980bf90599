name: test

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
  test:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Newest versions, python: "3.14", pins: "" }
          - { name: Colab's versions, python: "3.13", pins: .ci/colab.txt }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: |
            requirements.txt
            nelib/requirements.txt
            .ci/colab.txt
      - run: make install PYTHON=python PINS=${{ matrix.pins }}
      # Libraries' type annotations differ between versions, so only one set is held to them.
      - if: matrix.python == '3.14'
        run: make lint
      - run: make test-code test-notebooks
      # Installing must change no file of Colab's packages. The colab workflow runs every notebook this way.
      - if: matrix.pins != ''
        run: make test-colab COLAB_PYTHON=python NOTEBOOKS=chapters/00_start_here.ipynb
