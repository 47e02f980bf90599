name: colab

# Colab changes its packages without notice, so this reads its current list instead of .ci/colab.txt.
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  notebooks:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - name: Download Colab's package list and Python version
        id: colab
        working-directory: ${{ runner.temp }}
        run: |
          base=https://raw.githubusercontent.com/googlecolab/backend-info/main
          curl --fail --silent --show-error --retry 3 --remote-name-all "$base/pip-freeze.txt" "$base/os-info.txt"
          version=$(grep --only-matching --perl-regexp '^Python \K\d+\.\d+' os-info.txt)
          echo "python=$version" >> "$GITHUB_OUTPUT"
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ steps.colab.outputs.python }}
      - run: make test-colab COLAB_PYTHON=python PINS="$RUNNER_TEMP/pip-freeze.txt"
