name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update stable && rustup default stable
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: scripts/package --only wheel --out dist
      - name: Take the binary from the wheel, so that every package holds the same one
        run: unzip -j dist/*.whl '*/scripts/tagout'
      - name: Check the binary
        run: |
          test "$(./tagout --version)" = "tagout ${GITHUB_REF_NAME#v}"
          HOME=$RUNNER_TEMP ./tagout hook < fixtures/prod-write-asks.json | grep '"ask"'
      - name: Pack it under the name that Cargo.toml gives cargo-binstall
        env:
          ARCHIVE: tagout-${{ matrix.target }}.tar.gz
        run: |
          tar -czf "$ARCHIVE" tagout LICENSE README.md
          shasum -a 256 "$ARCHIVE" > "$ARCHIVE.sha256"
          mv "$ARCHIVE"* dist/
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/

  npm-package:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - run: scripts/package --only npm --out dist
      - name: Check the package
        run: |
          npm install --global --prefix "$RUNNER_TEMP/npm" ./dist/*.tgz
          HOME=$RUNNER_TEMP "$RUNNER_TEMP/npm/bin/tagout" hook < fixtures/prod-write-asks.json | grep '"ask"'
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: dist/*.tgz

  publish:
    needs: npm-package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes tagout-*
        env:
          GH_TOKEN: ${{ github.token }}

  # Both registries must list this workflow and its environment as a trusted publisher. No token is stored.
  publish-packages:
    needs: publish
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: mkdir dist && mv ./*.whl dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm publish ./tagout-*.tgz
