name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.build.outputs.image }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # go.mod names the oldest Go that can build conform. A release gets the fixes of the newest patch.
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
          cache: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: pipx install uv==0.12.21
      - run: scripts/action-namespaces.sh lift
      - id: build
        run: |
          export CONFORM_IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME
          echo "image=$CONFORM_IMAGE" >>"$GITHUB_OUTPUT"
          scripts/release.sh "$GITHUB_REF_NAME" dist
      - name: Gate the binary that will be published
        run: scripts/release-gate.sh "dist/conform_${GITHUB_REF_NAME}_linux_amd64.tar.gz"
      - name: Gate the npm packages, the wheel and the image
        env:
          IMAGE: ${{ steps.build.outputs.image }}
        run: |
          docker build --tag "$IMAGE" dist/image
          scripts/release-gate-packages.sh dist docker
      - uses: actions/upload-artifact@v6
        with:
          name: dist
          path: dist
          if-no-files-found: error

  # One job for each place, so that one that fails can be run again alone.
  archives:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" dist/*.* --verify-tag --generate-notes --prerelease="$PRERELEASE"

  image:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      packages: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - env:
          TOKEN: ${{ github.token }}
          IMAGE: ${{ needs.build.outputs.image }}
        run: |
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx create --use
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$IMAGE" --push dist/image

  # npm and PyPI must each list this workflow as a trusted publisher.
  npm:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Publish the platforms, and then the launcher that depends on them
        env:
          TAG: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
        run: |
          version=${GITHUB_REF_NAME#v}
          for file in ./dist/mcpconform-[a-z]*.tgz "./dist/mcpconform-$version.tgz"; do
            name=$(basename "$file" "-$version.tgz")
            [[ $(npm view "$name@$version" version 2>/dev/null) == "$version" ]] || npm publish "$file" --tag "$TAG"
          done

  wheels:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - run: pipx run --spec uv==0.12.21 uv publish --trusted-publishing always dist/*.whl
