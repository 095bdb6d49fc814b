# Builds the wheels, the source distribution and the programs. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
          - { os: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal
      - name: Build the program
        run: |
          build=(cargo install --path crates/cli --locked --features gpu --root program)
          if [ "$RUNNER_OS" = Linux ]; then
            # A program needs the glibc that it was built with, and the runner's is too new for many.
            # This image has the compilers of Ubuntu 22.04, with glibc 2.35.
            docker run --rm --user "$(id -u)" --volume "$PWD:/src" --workdir /src \
              --volume "$(rustc +stable --print sysroot):/rust:ro" --env CARGO_HOME=/tmp/cargo \
              --env PATH=/rust/bin:/usr/bin:/bin buildpack-deps:jammy "${build[@]}"
          else
            "${build[@]}"
          fi
          program/bin/unbraid train soft-discs --steps 20 --no-report
          # An artifact would lose the program's permissions.
          cp LICENSE-* program/bin/
          tar -czf unbraid-${{ matrix.target }}.tar.gz -C program/bin .
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --features gpu --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python .ci/smoke.py
      - uses: actions/upload-artifact@v4
        with:
          name: unbraid-${{ matrix.target }}
          path: |
            dist/*.whl
            unbraid-*.tar.gz

  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - name: Try it on the oldest Python and NumPy
        run: |
          python -m pip install dist/*.tar.gz numpy==1.23.5
          python .ci/smoke.py
      - run: cargo package --locked --workspace --exclude unbraid-python
      - uses: actions/upload-artifact@v4
        with:
          name: unbraid-source
          path: dist/*.tar.gz
