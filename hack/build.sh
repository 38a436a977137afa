#!/usr/bin/env bash
# Usage: build.sh LDFLAGS PACKAGE...
# Builds programs into bin/, and shows progress, since the first build takes minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
ldflags=$1
shift

echo "Building $*"
go build -v -ldflags="$ldflags" -o bin/ "$@" 2>&1 | {
  downloaded=0 compiled=0 shown=$SECONDS
  while IFS= read -r line; do
    if [[ $line == "go: downloading "* ]]; then
      downloaded=$((downloaded + 1))
    elif [[ $line =~ ^[[:alnum:]._/-]+$ ]]; then
      compiled=$((compiled + 1))
    else
      printf '%s\n' "$line" >&2
    fi
    if ((SECONDS - shown >= 10)); then
      shown=$SECONDS
      echo "  ${SECONDS}s: $downloaded modules downloaded, $compiled packages compiled (a first build has about 1,100)"
    fi
  done
}
