#!/usr/bin/env bash
# Fails if `make generate` changes a file. Uncommitted work is fine: the tree is compared with itself.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_INDEX_FILE=$scratch/index

git add --all
before=$(git write-tree)
env -u GIT_INDEX_FILE make generate
git add --all
if ! git --no-pager diff --cached --stat --exit-code "$before"; then
  echo "These generated files were out of date, and have been written again." >&2
  exit 1
fi
