# .gitea/workflows/hubward.yaml
name: hubward
# Never pull_request_target: it would give the secrets to the pull requests of forks.
on: pull_request
permissions:
  contents: read
  issues: write
  pull-requests: write
concurrency:
  group: hubward-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  diff:
    runs-on: ubuntu-latest
    env:
      # Where you keep the archive from `make dist`, and its line in checksums.txt.
      ARCHIVE_URL: https://downloads.example.test/hubward_v1_linux_amd64.tar.gz
      ARCHIVE_SHA256: replace-with-the-checksum
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install
        run: |
          cd "$(mktemp -d)"
          curl -fsSL -o hubward.tar.gz "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  hubward.tar.gz" | sha256sum -c
          tar -xzf hubward.tar.gz
          pwd >> "$GITHUB_PATH"
      - name: Compare
        env:
          GITEA_TOKEN: ${{ secrets.GITEA_TOKEN }}
          # A fork gets no secret, and so the diff without the clusters' plans.
          HUB_KUBECONFIG: ${{ secrets.HUB_KUBECONFIG }}
          # The Secrets that open private repos, forges and plugins, if the control repo reads any.
          HUB_INPUTS: ${{ secrets.HUB_INPUTS }}
        run: |
          KUBECONFIG="$(mktemp)"
          export KUBECONFIG
          inputs="$(mktemp)"
          trap 'rm "$KUBECONFIG" "$inputs"' EXIT
          printenv HUB_KUBECONFIG > "$KUBECONFIG" || true
          printenv HUB_INPUTS > "$inputs" || true
          hubward diff --base "origin/$GITHUB_BASE_REF" --comment ${HUB_KUBECONFIG:+--live} ${HUB_INPUTS:+--plugins "$inputs"}
          hubward validate ${HUB_INPUTS:+--plugins "$inputs"}
