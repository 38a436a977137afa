#!/usr/bin/env bash
# Runs each test once: under the race detector if its package is concurrent, else without. Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/.."

# A go statement, or an import of sync or its kin.
concurrency='^[[:space:]]+go [[:alpha:]]|"(golang.org/x/)?sync(/[a-z]+)?"$'
end_to_end=./test/e2e
module=$(go list -m)
packages=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...)

plain=() raced=()
for package in $packages; do
  dir=.${package#"$module"}
  if [[ $dir == "$end_to_end" ]]; then
    continue
  elif find "$dir" -maxdepth 1 -name '*.go' ! -name '*_test.go' -exec cat {} + | grep -E "$concurrency" >/dev/null; then
    raced+=("$dir")
  else
    plain+=("$dir")
  fi
done

export RAPID_SEED=${RAPID_SEED:-1}

# Tests mostly wait for servers, so more of them than there are cores can run at once.
flags=(-ldflags='-s -w' -timeout=25m -parallel=4 -vet=off)
status=0
CGO_ENABLED=0 go test "${flags[@]}" "$@" "${plain[@]}" || status=$?
CGO_ENABLED=1 go test -race "${flags[@]}" "$@" "${raced[@]}" || status=$?
# Alone, as it starts a dozen API servers and would starve the tests of any other package.
# Never from the cache, which does not see the sources of the binary that it builds.
CGO_ENABLED=0 go test "${flags[@]}" -count=1 "$@" "$end_to_end" || status=$?
exit "$status"
